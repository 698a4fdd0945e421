"""Timing, and the row that each measurement becomes."""

import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import joblib
import torch

from skinlab.training.hardware import cpu_has_bf16

# A process inherits its parent's peak memory, so a small one stands in between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


@dataclass(frozen=True)
class Row:
    work: str
    baseline: str
    seconds: float
    baseline_seconds: float | None = None
    target: float | None = None
    """For the baseline's time over ours."""
    remark: str = ""

    def __str__(self) -> str:
        ratio = self.baseline_seconds and f"{self.baseline_seconds / self.seconds:.3g}x against {self.baseline}"
        parts = f"{self.seconds:.3g} s", ratio, self.target and f"target {self.target:g}x", self.remark
        return f"{self.work}: {', '.join(str(part) for part in parts if part)}"


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def scaling_rows(work: str, usages: Mapping[int, Usage], remarks: Mapping[int, str] = {}) -> Iterator[Row]:
    """`work` has a place for the size. A larger size's baseline is the first one's time, grown in proportion."""
    usual = next(iter(usages))
    for size, (seconds, megabytes) in usages.items():
        remark = "; ".join(filter(None, [f"{megabytes:,.0f} MB", remarks.get(size)]))
        if size == usual:
            yield Row(work.format(size), "", seconds, remark=remark)
        else:
            yield Row(work.format(size), "linear growth", seconds, usages[usual].seconds * size / usual, 1, remark)


def hardware() -> str:
    description = Path("/proc/cpuinfo")
    lines = description.read_text().splitlines() if description.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
    parts = [name, f"{joblib.cpu_count()} cores", "bf16" if cpu_has_bf16() else "no bf16", f"torch {torch.__version__}"]
    return ", ".join([*parts, *([torch.cuda.get_device_name()] if torch.cuda.is_available() else [])])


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
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True)
    if ended.returncode != exit_code:
        raise RuntimeError(f"{arguments} ended with {ended.returncode}:\n{ended.stderr[-3000:]}")
    seconds, peak = map(float, ended.stdout.split())
    return Usage(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def skinlab(*arguments: object, exit_code: int = 0) -> Usage:
    return python("-c", "from skinlab.cli import main; main()", *arguments, exit_code=exit_code)
