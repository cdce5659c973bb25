"""What an audit found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

LEAKS = ("duplicate", "contained", "key", "group", "link", "time", "similar", "pairs", "place", "pin", "folds")
SUSPICIONS = ("near_duplicate", "hidden_group", "interleaved", "target_proxy")  # Whether these leak, the user knows.
KINDS = (*LEAKS, *SUSPICIONS, "missing_class", "drift")
EXAMPLES = 5


class NotRun(Exception):
    """A check cannot be made, for this reason."""


@dataclass(frozen=True)
class Example:
    """One row of a finding, and the row that it is tied to. Rows count from 0 within their part."""

    part: str
    row: int
    where: str  # Names the rows as the user would look them up: by line, by file name or by number.
    text: str
    other_part: str | None = None
    other_row: int | None = None


@dataclass(frozen=True)
class Finding:
    """One kind of fault, in one part.

    Attributes:
        kind: The check that found it, such as "duplicate".
        part: The later of the parts that were compared. A finding about folds is one about train.
        rows: The number of rows that it affects.
        fails: True for a leak, and False for a warning.
        positions: Every affected row of `part`, counting from 0.
        other_positions: For each other part, every row that those are tied to.
    """

    kind: str
    part: str
    rows: int
    fails: bool
    message: str
    advice: str
    examples: Sequence[Example] = ()
    columns: Sequence[str] = ()
    positions: list[int] = field(default_factory=list, repr=False)
    other_positions: dict[str, list[int]] = field(default_factory=dict, repr=False)

    @property
    def severity(self) -> str:
        return "warning" if not self.fails else "leak" if self.kind in LEAKS else "failure"

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"examples": list(map(asdict, self.examples)), "columns": list(self.columns)}


@dataclass(frozen=True, repr=False)
class Audit:
    sizes: Mapping[str, int]
    findings: list[Finding]
    not_run: Mapping[str, str]  # Why each check that could not be made was not.
    id_columns: list[str]  # Left out when rows were compared.
    notes: list[str]
    noun: str  # What a row is called: "row", "image" or "file".

    @property
    def ok(self) -> bool:
        """False if any finding fails."""
        return not any(finding.fails for finding in self.findings)

    @property
    def checks(self) -> dict[str, str]:
        """Each kind of check, as "failed", "warned", "passed" or "not run"."""
        status = dict.fromkeys(KINDS, "passed") | dict.fromkeys(self.not_run, "not run")
        status |= {finding.kind: "warned" for finding in self.findings}
        return status | {finding.kind: "failed" for finding in self.findings if finding.fails}

    @property
    def not_run_by_reason(self) -> dict[str, list[str]]:
        reasons = dict.fromkeys(self.not_run.values())
        return {reason: [kind for kind, why in self.not_run.items() if why == reason] for reason in reasons}

    @property
    def verdict(self) -> str:
        """One line, which claims no more than was checked and names every warning."""
        failed, warned, passed = (
            [kind for kind, status in self.checks.items() if status == each] for each in ("failed", "warned", "passed")
        )
        if failed:
            headline = f"This split {'leaks' if set(failed) & set(LEAKS) else 'fails'}: {', '.join(failed)}"
        elif doubts := [kind for kind in warned if kind in (*LEAKS, *SUSPICIONS)]:
            headline, warned = f"This split may leak: {', '.join(doubts)}", [k for k in warned if k not in doubts]
        elif checked := [kind for kind in passed if kind in LEAKS]:
            headline = f"No leak found by the {'check' if len(checked) == 1 else 'checks'} for {', '.join(checked)}"
        else:
            headline = "No check for leaks could be run"
        return f"{headline}; warnings: {', '.join(warned)}" if warned else headline

    def leaking(self, part: str) -> list[int]:
        """Return the positions of the rows of a part that a failing finding ties, or pins, to another part."""
        failing = [finding for finding in self.findings if finding.fails and finding.kind != "missing_class"]
        strays = (finding.positions for finding in failing if (finding.kind, finding.part) == ("pin", part))
        tied = (finding.other_positions.get(part, ()) for finding in failing if finding.part != part)
        return sorted(set().union(*tied, *strays))

    def to_dict(self) -> dict[str, Any]:
        """Return all of it as JSON values."""
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "findings": [finding.to_dict() for finding in self.findings],
            "checks": self.checks,
            "not_run": dict(self.not_run),
            "sizes": dict(self.sizes),
            "id_columns": self.id_columns,
            "notes": self.notes,
        }
