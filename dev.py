"""Run evenfold from this folder with nothing but Python. The first call makes `.venv` and installs into it.

python dev.py split examples/houses.csv --stratify price   any evenfold command
python dev.py test [pytest arguments]
python dev.py lint
python dev.py docs [serve]                                 build the site into site/, or show it while you edit
python dev.py benchmarks [pattern]
python dev.py install spark datasets                       an extra or a dependency group, for the tests that need it
"""

import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if sys.platform == "win32" else "bin")


def run(program: str, *arguments: object, cwd: Path | None = ROOT) -> None:
    if status := subprocess.call([BIN / program, *map(str, arguments)], cwd=cwd):
        sys.exit(status)


def install(*groups: str) -> None:
    """Install the project and these groups, unless that is done and pyproject.toml has not changed since."""
    text = (ROOT / "pyproject.toml").read_text("utf-8")
    settings = tomllib.loads(text)
    known = {
        "project": ["--editable", ROOT],
        **settings["project"]["optional-dependencies"],
        **settings["dependency-groups"],
    }
    stamps = {group: VENV / f"installed-{group}" for group in ("project", *groups)}
    stale = [group for group, stamp in stamps.items() if not stamp.exists() or stamp.read_text("utf-8") != text]
    if stale:
        print(f"Installing {', '.join(stale)} into {VENV.name} ...", file=sys.stderr)
        if not stamps["project"].exists():
            venv.create(VENV, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", *(item for group in stale for item in known[group]))
        for group in stale:
            stamps[group].write_text(text, "utf-8")


def main(command: str = "--help", *arguments: str) -> None:
    if command == "install":
        install(*arguments)
    elif command == "test":
        install("test")
        run("python", "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *arguments)
    elif command == "lint":
        install("lint")
        for check in ("ruff check .", "ruff format --check .", "mypy", "lint-imports"):
            run(*check.split())
    elif command == "docs":
        install("docs")
        run("python", "-m", "mkdocs", *(arguments or ["build"]), "--strict")
    elif command == "benchmarks":
        install("test", "peers")
        run("python", "-m", "benchmarks", *arguments)
    else:
        install()
        run("python", "-m", "evenfold", command, *arguments, cwd=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
