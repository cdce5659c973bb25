"""What users get from a check: the audit, as text, as a page and in a notebook."""

import html
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evenfold.audit.findings import Audit
from evenfold.audit.run import Auditor
from evenfold.audit.splits import split_auditor
from evenfold.errors import printable
from evenfold.schemes.assignment import Assignment
from evenfold.tables.roles import Inputs

_SHOWN_EXAMPLES = 3


@dataclass(frozen=True, repr=False)
class Report(Audit):
    """What a check found. It prints as text, and shows as a page in a notebook.

    Attributes:
        sizes: The number of rows in each part.
        findings: Each leak and each warning, with the positions of its rows.
        not_run: Why each check that could not be made was not.
        id_columns: The columns that were taken for ids, and left out when rows were compared.
        notes: What else you should know.

    >>> import evenfold
    >>> report = evenfold.check({"train": [{"who": "ann"}, {"who": "bo"}], "test": [{"who": "Bo"}]}, group="who")
    >>> report.ok, report.checks["group"], report.leaking("train")
    (False, 'failed', [1])
    """

    _auditor: Auditor = field(compare=False)  # These two are what the page's pictures are drawn from.
    _assignment: Assignment | None = field(compare=False)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return one self-contained page, and write it to `path` if that is given."""
        from evenfold.report.page import render, save
        from evenfold.report.views import views_of

        page = render(self, views_of(self, self._auditor, self._assignment))
        if path is not None:
            save(page, Path(path))
        return page

    def _repr_html_(self) -> str:
        frame = 'sandbox style="width:100%;height:46em;border:0"'  # A frame keeps the page's style out of the notebook.
        return f'<iframe {frame} srcdoc="{html.escape(self.to_html())}"></iframe>'

    def __repr__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield f"{self.verdict} ({', '.join(f'{name} {rows:,}' for name, rows in self.sizes.items())} {self.noun}s)"
        for finding in self.findings:
            yield ""
            yield f"{finding.severity} ({finding.kind}): {finding.message}"
            for example in finding.examples[:_SHOWN_EXAMPLES]:
                yield f"  {example.where}: {example.text}" if example.text else f"  {example.where}"
            yield f"  hint: {finding.advice}"
        yield ""
        if passed := [kind for kind, status in self.checks.items() if status == "passed"]:
            yield f"passed: {', '.join(passed)}"
        yield from (f"not run: {', '.join(kinds)} ({reason})" for reason, kinds in self.not_run_by_reason.items())
        yield from (f"note: {note}" for note in self.notes)


def report_of(audit: Audit, auditor: Auditor, assignment: Assignment | None = None) -> Report:
    return Report(**vars(audit), _auditor=auditor, _assignment=assignment)


def report_split(inputs: Inputs, assignment: Assignment) -> Report:
    """Audit a split that has just been made."""
    auditor = split_auditor(inputs, assignment)
    return report_of(auditor.run(assignment.summary.notes), auditor, assignment)
