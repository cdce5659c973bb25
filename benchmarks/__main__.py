"""Run the jobs whose names match, each in a process of its own, and print a Markdown table."""

import argparse
import compileall
import json
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import evenfold
from benchmarks.harness import JOBS, run

for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if module.name != "__main__":
        import_module(f"benchmarks.{module.name}")


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def ratio(value):
    return f"{value:,.0f}x" if value >= 100 else f"{value:.3g}x" if value >= 1 else f"{value:.2g}x"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression; by default every job runs")
    parser.add_argument("--list", action="store_true", help="only print the names")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(run(JOBS[arguments.child]())))
        return
    names = [name for name in JOBS if re.search(arguments.pattern, name)]
    if arguments.list:
        print("\n".join(names))
        return
    compileall.compile_dir(Path(evenfold.__file__).parent, quiet=1)
    print("| Job | evenfold | Fastest peer | Its time | Ratio | Goal | Peak MB | |\n|---|--:|---|--:|--:|--:|--:|---|")
    for name in names:
        done = subprocess.run([sys.executable, "-m", "benchmarks", "--child", name], capture_output=True, text=True)
        if done.returncode:
            print(f"| {name} | not run: {done.stderr.strip().splitlines()[-1]} |", flush=True)
            continue
        row = json.loads(done.stdout.splitlines()[-1])
        cells = [
            name,
            duration(row["ours"]),
            row["peer"],
            duration(row["theirs"]),
            ratio(row["theirs"] / row["ours"]),
        ]
        print("| " + " | ".join([*cells, row["target"], f"{row['memory']:.0f}", row["remark"]]) + " |", flush=True)


main()
