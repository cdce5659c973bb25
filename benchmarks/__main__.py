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
from benchmarks import publish
from benchmarks.harness import JOBS, run

for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if module.name != "__main__":
        import_module(f"benchmarks.{module.name}")


def run_here(name):
    race = JOBS[name]()
    if callable(race.ours):  # Peers are imported before the clock starts, so evenfold's lazy modules are too.
        for module in ("api", "checking", "evaluation", "schemes.by_time", "schemes.tied", "values.folding"):
            import_module(f"evenfold.{module}")
    return run(race)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression; by default every job runs")
    parser.add_argument("--list", action="store_true", help="only print the names")
    parser.add_argument("--publish", action="store_true", help="write the latest result of each job to docs/")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    names = [name for name in JOBS if re.search(arguments.pattern, name)]
    if arguments.child:
        print(json.dumps(run_here(arguments.child)))
    elif arguments.list:
        print("\n".join(names))
    elif arguments.publish:
        publish.write_docs(list(JOBS))
    else:
        compileall.compile_dir(Path(evenfold.__file__).parent, quiet=1)
        print(publish.HEADER)
        for name in names:
            done = subprocess.run([sys.executable, "-m", "benchmarks", "--child", name], capture_output=True, text=True)
            if done.returncode:
                print(f"| {name} | not run: {done.stderr.strip().splitlines()[-1:]} |", flush=True)
                continue
            result = json.loads(done.stdout.splitlines()[-1])
            publish.remember(name, result)
            print(publish.table_row(name, result), flush=True)


main()
