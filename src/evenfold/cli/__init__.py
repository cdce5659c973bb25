"""The command line. Commands parse, call and print."""

import io
import sys
from typing import Annotated

import typer

from evenfold.cli import adopt, check, split
from evenfold.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command("split", no_args_is_help=True)(split.command)
app.command("check", no_args_is_help=True)(check.command)
app.command("adopt", no_args_is_help=True)(adopt.command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"evenfold {__version__}")
        raise typer.Exit


@app.callback()
def _evenfold(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Split data into train, validation and test sets, and show that the split is sound.

    \b
    Examples:
      evenfold split housing.csv --test 0.2 --stratify median_income --out splits/
      evenfold check splits/train.csv splits/test.csv --group patient
      evenfold adopt train.csv test.csv --key id --lock splits/split.lock

    Exit status: 0 done, 1 `check` found a leak, 2 refused.
    """


class _WithoutPandas:
    """PyArrow imports pandas, if it can, to look for its types. That would double the time of a small run."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command line does without pandas", name=name)


def main() -> None:
    sys.meta_path.insert(0, _WithoutPandas)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # The console may not be UTF-8.
    app(prog_name="evenfold")
