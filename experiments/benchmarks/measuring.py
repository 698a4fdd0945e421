"""Timing, and the row that each measurement becomes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Row:
    work: str
    baseline: str
    seconds: float
    baseline_seconds: float | None = None
    target: float | None = None
    """For the baseline's time over ours."""
    remark: str = ""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def fastest(contenders: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Each one's best time. They take turns, so that a slow spell of the machine hits all of them."""
    times = [{name: timed(work) for name, work in contenders.items()} for _ in range(rounds)]
    return {name: min(each[name] for each in times) for name in contenders}


def python(*arguments: object, exit_code: int = 0) -> Usage:
    """The wall time and peak memory of a new Python process."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if process.returncode != exit_code:
            output.seek(0)
            raise RuntimeError(f"{arguments} ended with {process.returncode}:\n{output.read()[-3000:]}")
    return Usage(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def skinlab(*arguments: object, exit_code: int = 0) -> Usage:
    return python("-c", "from skinlab.cli import main; main()", *arguments, exit_code=exit_code)
