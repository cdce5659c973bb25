"""The one kind of refusal, and the words that messages share."""

from collections.abc import Iterable
from contextvars import ContextVar
from itertools import islice

on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


class SplitError(ValueError):
    """A request that evenfold refuses.

    Args:
        message: What is wrong.
        hint: What to do about it.

    >>> from evenfold import split
    >>> try:
    ...     split([1, 2, 3], folds=5)
    ... except SplitError as error:
    ...     print(error.hint)
    use folds=3 or fewer
    """

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return printable(self.message) + (f"\nhint: {printable(self.hint)}" if self.hint else "")


def option(name: str, value: object = None) -> str:
    """Spell an option as this user would type it: `--folds 3` in a shell, `folds=3` in Python."""
    if name == "fold_by":
        return f"{option('folds')} by a column"
    if on_command_line.get():
        flag = "--" + name.replace("_", "-")
        return flag if value is None or value is True else f"{flag} {value}"
    return f"`{name}`" if value is None else f"{name}={value!r}"


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    if count != 1:
        noun = noun[:-1] + "ies" if noun.endswith(("py", "ty")) else noun + ("es" if noun.endswith(("s", "x")) else "s")
    return f"{count:,} {noun}"


def shortened(value: object, width: int = 60) -> str:
    """Return a value as text of at most `width` characters."""
    text = str(value)
    return text if len(text) <= width else text[: width - 3] + "..."


def listed(values: Iterable[object], most: int = 5) -> str:
    """Return the first few values, each in backticks."""
    shown = [f"`{shortened(value)}`" for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
