"""A suggested split, with its reasons."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from evenfold.advice.flattery import Flattery
from evenfold.advice.spelling import arguments, flags, is_typeable, quoted, stand_in
from evenfold.errors import counted, on_command_line, printable

_WIDTH = 100
_METRICS = {"r2": "R²", "roc_auc": "AUC"}
_UNDER = {
    "entity": "on new ones",
    "time": "on later rows",
    "place": "in new areas",
    "copies": "with copies kept together",
    "similar": "with look-alikes kept together",
}


@dataclass(frozen=True)
class Answer:
    text: str
    options: Mapping[str, object]  # All the options of the split that goes with this answer.
    assumed: bool


@dataclass(frozen=True)
class Reason:
    kind: str  # "entity", "time", "place", "copies", "similar" or "rare"
    columns: tuple[Hashable, ...]
    finding: str
    flattery: Flattery | None  # None if it could not be measured.
    question: str = ""  # What only the user can know.
    answers: tuple[Answer, ...] = ()

    def __str__(self) -> str:
        lines = [self.finding]
        if (measured := self.flattery) is not None:
            verdict = "so a random split flatters it" if measured.clear else "which shows no clear flattery"
            lines.append(
                f"A quick model's {_METRICS.get(measured.scoring, measured.scoring)} is {measured.random:.3f} on a "
                f"random split and {measured.honest:.3f} {_UNDER[self.kind]}, {verdict}."
            )
        lines = [
            *textwrap.wrap(printable(" ".join(lines)), _WIDTH - 3),
            *textwrap.wrap(printable(self.question), _WIDTH),
        ]
        labels = [printable(each.text) + (" (assumed):" if each.assumed else ":") for each in self.answers]
        for label, answer in zip(labels, self.answers, strict=True):
            spelled = (flags if on_command_line.get() else arguments)(answer.options)
            lines.append(f"  {label:<{max(map(len, labels))}} {spelled or 'no option'}")
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Suggestion:
    """What `suggest` returns. Print it to read the reasons.

    Attributes:
        options: The arguments for `split` or `split_file`.
        reasons: What was found, how much it flatters a quick model, and the options for each answer to its question.

    >>> import evenfold
    >>> rows = [{"patient": row // 4, "sick": row // 4 % 2} for row in range(40)]
    >>> evenfold.suggest(rows, target="sick").command
    'evenfold split FILE --group patient --stratify sick'
    """

    options: dict[str, Any]
    reasons: Sequence[Reason]
    notes: Sequence[str]
    rows: int
    _target: str
    _paths: Sequence[str]
    _reading: Mapping[str, object]

    @property
    def command(self) -> str:
        """The same split as a command, quoted for the shell. For a table in memory, FILE stands for its file."""
        paths = [quoted(f"./{path}" if path.startswith("-") else path) for path in self._paths] or ["FILE"]
        return " ".join(["evenfold split", *paths, flags({**self._reading, **self.options})]).rstrip()

    def to_dict(self) -> dict[str, Any]:
        """Return the suggestion as plain data, ready for JSON."""
        reasons = [
            {
                "kind": reason.kind,
                "columns": list(reason.columns),
                "finding": reason.finding,
                "flattery": reason.flattery and asdict(reason.flattery),
                "question": reason.question,
                "answers": [{**vars(each), "options": _plain(each.options)} for each in reason.answers],
            }
            for reason in self.reasons
        ]
        return {"options": _plain(self.options), "command": self.command, "reasons": reasons, "notes": list(self.notes)}

    def __repr__(self) -> str:
        about = f"; the target is {printable(self._target)}." if self._target else "."
        blocks = [f"{counted(self.rows, 'row')}{about}"]
        for number, reason in enumerate(self.reasons, 1):
            blocks.append(f"{number}. " + textwrap.indent(str(reason), "   ").lstrip())
        if self.notes:
            blocks.append("\n".join(textwrap.fill(printable(note), _WIDTH) for note in self.notes))
        return "\n\n".join([*blocks, self.command if on_command_line.get() else self._code()])

    def _code(self) -> str:
        if not self._paths:
            return f"evenfold.split({', '.join(filter(None, ['data', arguments(self.options)]))})"
        paths = repr(self._paths[0] if len(self._paths) == 1 else self._paths)
        return f"evenfold.split_file({', '.join(filter(None, [paths, arguments({**self._reading, **self.options})]))})"


def _plain(options: Mapping[str, object]) -> dict[str, object]:
    return {name: value if is_typeable(value) else stand_in(name) for name, value in options.items()}
