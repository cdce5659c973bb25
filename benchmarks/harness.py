"""Jobs, and how they are timed."""

import gc
import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

JOBS: dict[str, Callable] = {}


@dataclass
class Race:
    """`ours` and each peer are functions, or commands to run as whole processes."""

    ours: Callable | list
    peers: dict[str, Callable | list]
    target: str = "2x"
    remark: Callable[[object, object], str] | None = None  # Given our result and the fastest peer's.
    reset: Callable[[], None] = field(default=lambda: None)  # Runs, untimed, before each run.
    turns: int = 1  # The fewest runs of each side. A first run may pay for a cold JVM or a cold page cache.


def job(name, /, **arguments):
    """Register a function that makes a Race. Stack it to register several sizes."""

    def register(make):
        JOBS[name] = partial(make, **arguments)
        return make

    return register


def run(race):
    """Return the best time of each side. They take turns, so that both meet the same noise."""
    sides = {"ours": race.ours, **race.peers}
    times, results, memory = {name: [] for name in sides}, {}, 0
    for turn in range(200):
        if turn >= race.turns and _is_enough(turn, sum(map(sum, times.values()))):
            break
        for name in sides:
            results.pop(name, None)
            race.reset()
            measure = _process if isinstance(sides[name], list) else _call
            seconds, peak, results[name] = measure(sides[name], turn < 2)
            times[name].append(seconds)
            memory = max(memory, peak) if name == "ours" else memory
    peer = min(race.peers, key=lambda name: min(times[name]))
    return {
        "ours": min(times["ours"]),
        "peer": peer,
        "theirs": min(times[peer]),
        "target": race.target,
        "memory": memory,
        "remark": race.remark(results["ours"], results[peer]) if race.remark else "",
    }


def _is_enough(turns, seconds):
    """All sides run equally often: once if that is slow, up to five times otherwise, and more if it is very quick."""
    return seconds > (8 if turns < 2 else 4 if turns < 5 else 0.4)


def _call(function, watch_memory):
    if watch_memory:
        gc.collect()
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes("VmRSS") if watch_memory else 0
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, _megabytes("VmHWM") - before if watch_memory else 0, result


def _megabytes(name):
    """Memory is measured on Linux only."""
    with suppress(OSError):
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name)) / 1024
    return 0


# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, status]))
"""


def _process(command, watch_memory):
    done = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True)
    seconds, peak, status = json.loads(done.stdout)
    if status and not (status == 1 and "check" in command):
        raise RuntimeError(done.stderr)
    return seconds, peak, None
