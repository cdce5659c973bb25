"""What an audit found."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenfold.errors import counted, printable

if TYPE_CHECKING:
    from evenfold.audit.pool import Pool
    from evenfold.schemes.assignment import Assignment

KINDS = ("duplicate", "key", "group", "time", "near_duplicate", "missing_class", "drift", "target_proxy")
EXAMPLES = 5


class NotRun(Exception):
    """A check cannot be made, for this reason."""


@dataclass(frozen=True)
class Example:
    """Rows count from 0 within their part. `where` names them as the user would look them up."""

    part: str
    row: int
    where: str
    text: str
    other_part: str | None = None
    other_row: int | None = None


@dataclass(frozen=True)
class Finding:
    kind: str
    part: str
    rows: int  # The affected rows of `part`, which is the later one.
    fails: bool
    message: str
    advice: str
    examples: Sequence[Example] = ()
    columns: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class Report:
    sizes: Mapping[str, int]
    findings: list[Finding]
    not_run: Mapping[str, str]  # Why each check that could not be made was not.
    id_columns: list[str]  # Left out when rows were compared.
    notes: list[str]
    pool: "Pool" = field(compare=False)  # These two are what the page's pictures are drawn from.
    assignment: "Assignment | None" = field(default=None, compare=False)

    @property
    def ok(self) -> bool:
        """False if a leak was found."""
        return not any(finding.fails for finding in self.findings)

    @property
    def checks(self) -> dict[str, str]:
        """Each kind of check, as "failed", "warned", "passed" or "not run"."""
        found = {
            each.kind: "failed" if each.fails else "warned" for each in sorted(self.findings, key=lambda f: f.fails)
        }
        return {kind: found.get(kind, "not run" if kind in self.not_run else "passed") for kind in KINDS}

    @property
    def verdict(self) -> str:
        leaks = list(dict.fromkeys(finding.kind for finding in self.findings if finding.fails))
        if leaks:
            return f"This split leaks: {', '.join(leaks)}"
        if all(kind in self.not_run for kind in KINDS[:4]):
            return "No check for leaks could be run"
        return "No leak found" + (f", with {counted(len(self.findings), 'warning')}" if self.findings else "")

    def to_dict(self) -> dict[str, Any]:
        findings = [
            asdict(each) | {"examples": list(map(asdict, each.examples)), "columns": list(each.columns)}
            for each in self.findings
        ]
        return {
            "ok": self.ok,
            "findings": findings,
            "checks": self.checks,
            "not_run": dict(self.not_run),
            "sizes": dict(self.sizes),
            "id_columns": self.id_columns,
            "notes": self.notes,
        }

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return one self-contained page, and write it to `path` if that is given."""
        from evenfold.report.page import render, save

        page = render(self)
        if path is not None:
            save(page, Path(path))
        return page

    def _repr_html_(self) -> str:
        frame = 'sandbox style="width:100%;height:46em;border:0"'  # A frame keeps the page's style out of the notebook.
        return f'<iframe {frame} srcdoc="{html.escape(self.to_html())}"></iframe>'

    def __repr__(self) -> str:
        lines = [f"{self.verdict} ({', '.join(f'{name} {rows:,}' for name, rows in self.sizes.items())} rows)"]
        for finding in self.findings:
            lines += ["", f"{'leak' if finding.fails else 'warning'} ({finding.kind}): {finding.message}"]
            lines += [f"  {example.where}: {example.text}" for example in finding.examples[:3]]
            lines.append(f"  hint: {finding.advice}")
        passed = [kind for kind, status in self.checks.items() if status == "passed"]
        lines += ["", *([f"passed: {', '.join(passed)}"] if passed else [])]
        lines += [f"not run: {kind} ({reason})" for kind, reason in self.not_run.items()]
        return "\n".join(map(printable, [*lines, *(f"note: {note}" for note in self.notes)]))
