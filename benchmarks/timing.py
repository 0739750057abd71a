"""Time contenders side by side. Rounds alternate between them, so that drift in the machine hits all alike."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import evalkit

EVALKIT = str(Path(sys.executable).with_name("evalkit"))
WORKLOADS = Path(os.environ.get("EVALKIT_WORKLOADS", Path(tempfile.gettempdir()) / "evalkit-workloads"))

# A child's peak memory starts from its parent's, so a small process of its own starts each command.
_LAUNCHER = """
import json, os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
seconds = time.perf_counter() - start
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
with open(sys.argv[1], "w") as report:
    json.dump([seconds, megabytes, usage.ru_utime + usage.ru_stime], report)
sys.exit(os.waitstatus_to_exitcode(status))
"""

# pip compiles what it installs, peers included; an editable install of evalkit may not have been.
compileall.compile_dir(Path(evalkit.__file__).parent, quiet=2)


class Timing(NamedTuple):
    seconds: float
    megabytes: float | None
    output: Any
    cpu_seconds: float | None = None


Contender = Sequence[object] | Callable[[], Any]


def time_once(contender: Contender) -> Timing:
    """Time a command as a whole process, with its peak memory and standard output, or a call with its result."""
    if callable(contender):
        start, cpu_start = time.perf_counter(), time.process_time()
        output = contender()
        return Timing(time.perf_counter() - start, None, output, time.process_time() - cpu_start)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report")
        command = [sys.executable, "-S", "-c", _LAUNCHER, str(report), *map(str, contender)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{contender} failed:\n{done.stderr}")
        seconds, megabytes, cpu_seconds = json.loads(report.read_text())
        return Timing(seconds, megabytes, done.stdout, cpu_seconds)


def race(contenders: Mapping[str, Contender], rounds: int = 5, patience: float = 10) -> dict[str, Timing]:
    """Each contender's median of `rounds`. One that has used `patience` seconds sits out the remaining rounds."""
    timings: dict[str, list[Timing]] = {name: [] for name in contenders}
    for number in range(rounds):
        # Whoever goes later finds caches warm, so the order turns around.
        for name, contender in list(contenders.items())[:: -1 if number % 2 else 1]:
            if sum(timing.seconds for timing in timings[name]) < patience:
                timings[name].append(time_once(contender))
    return {
        name: Timing(
            statistics.median(timing.seconds for timing in all_rounds),
            max(timing.megabytes or 0 for timing in all_rounds) or None,
            all_rounds[-1].output,
        )
        for name, all_rounds in timings.items()
    }


def report(title: str, timings: Mapping[str, Timing]) -> None:
    """Print each contender's time, memory and time as a multiple of the first's."""
    print(title)
    ours = next(iter(timings.values())).seconds
    for name, timing in timings.items():
        memory = f"{timing.megabytes:6.0f} MB" if timing.megabytes else " " * 9
        print(f"  {name:<36}{timing.seconds:10.4g} s {memory} {timing.seconds / ours:8.2f}x", flush=True)
