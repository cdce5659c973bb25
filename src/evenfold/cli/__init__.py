"""The command line. Commands parse, call and print."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from evenfold.cli import adopt, check, lock, score, split, suggest
from evenfold.cli.flags import Parser
from evenfold.errors import SplitError, on_command_line, printable
from evenfold.version import __version__

_ABOUT = """Split data into train, validation and test sets, and show that the split is sound.

examples:
  evenfold suggest scans.csv --target diagnosis
  evenfold split housing.csv --test 0.2 --stratify median_income --out splits/
  evenfold check splits/train.csv splits/test.csv --group patient
  evenfold adopt train.csv test.csv --key id --lock splits/split.lock
  evenfold score results.csv --truth label --predicted old --predicted new

Exit status: 0 done, 1 `check` found a leak, 2 refused."""


def make_parser() -> Parser:
    parser = Parser(prog="evenfold", description=_ABOUT)
    parser.add_argument("--version", action="version", version=f"evenfold {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in {
        "suggest": suggest,
        "split": split,
        "check": check,
        "adopt": adopt,
        "lock": lock,
        "score": score,
    }.items():
        about = module.__doc__ or ""
        summary = about.partition("\n")[0].replace("%", "%%")
        command = commands.add_parser(name, help=summary, description=about, argument_default=argparse.SUPPRESS)
        command.set_defaults(run=module.run)
        module.add_flags(command)
    return parser


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    token = on_command_line.set(True)
    try:
        options = vars(make_parser().parse_args(arguments or ["--help"]))
        return options.pop("run")(**options)
    except SplitError as error:
        print(f"error: {printable(error.message)}\nhint: {printable(error.hint)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        on_command_line.reset(token)


class _WithoutPandas:
    """PyArrow imports pandas, if it can, to look for its types. That would double the time of a small run."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command line does without pandas", name=name)


def main() -> None:
    sys.meta_path.insert(0, _WithoutPandas)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The matrices are small, and idle BLAS threads spin.
    gc.set_threshold(200_000)  # Importing makes many objects and no garbage.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # The console may not be UTF-8.
    if hasattr(signal, "SIGPIPE"):  # End quietly under `| head`.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    status = run(sys.argv[1:])
    gc.freeze()  # Spares the exit a walk over all of them.
    sys.exit(status)
