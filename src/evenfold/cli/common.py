"""What the commands share: flags and refusals."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from evenfold.errors import SplitError, on_command_line, printable


def _text(value: Any) -> Any:
    """Undo an ASCII locale, under which Python keeps the bytes of a name such as 类别 undecoded."""
    if isinstance(value, list | tuple):
        return [_text(each) for each in value] or None
    return value.encode("utf-8", "surrogateescape").decode("utf-8", "replace") if isinstance(value, str) else value


def flag(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, callback=_text)


Key = Annotated[list[str] | None, flag("Identifies a row. Repeat it for a compound key.", "COLUMN")]
Group = Annotated[list[str] | None, flag("Its rows stay together, such as a patient's. Repeatable.", "COLUMN")]
Seed = Annotated[int, flag("A whole number. Default 0.", "N")]
TimeFormat = Annotated[str | None, flag("How times are written, such as %d/%m/%Y.", "FORMAT")]
Separator = Annotated[str | None, flag("The cell separator, or `tab`. Detected by default.", "CHAR")]
Encoding = Annotated[str | None, flag("The text encoding. Detected by default.", "NAME")]
Header = Annotated[bool | None, flag("Without a header, columns are called 1, 2, 3...", None, "--header/--no-header")]
Sheet = Annotated[str | None, flag("The Excel sheet to read.", "NAME")]
Report = Annotated[Path | None, flag("Write a self-contained HTML report.", "FILE.html")]
Parts = Annotated[
    list[str], typer.Argument(help="A file for each part, named after it or given as NAME=FILE; or a split's folder.")
]


@contextmanager
def refusals() -> Iterator[None]:
    """Word messages for a shell, and turn a refusal into an error, a hint and exit status 2."""
    token = on_command_line.set(True)
    try:
        yield
    except SplitError as error:
        print(f"error: {printable(error.message)}\nhint: {printable(error.hint)}", file=sys.stderr)
        raise typer.Exit(2) from None
    finally:
        on_command_line.reset(token)
