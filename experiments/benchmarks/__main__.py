"""`make bench`: times skinlab beside its baselines, and writes a CSV file for each benchmark."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from experiments.benchmarks import audit, commands, gpu, preprocessing, scaling, training
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row, hardware

_BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(preprocessing.hair, preprocessing.cache, preprocessing.loader),
        *(training.epoch, training.dense, training.frozen, training.sweep, training.compiling, gpu.gpu),
        *(commands.startup, commands.predict, scaling.scaling, audit.audit),
    )
}
_ONLY_BY_NAME = "audit"  # it takes longer than all the others together


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(_BENCHMARKS)}; by default all but {_ONLY_BY_NAME}")
    shared = Path(os.environ.get("SKINLAB_TEST_DATA", "../shared"))
    samples, results = shared / "data" / "samples", Path("experiments/results/speed")
    parser.add_argument("--samples", type=Path, default=samples, help="real images to make inputs of (%(default)s)")
    parser.add_argument("--out", type=Path, default=results, help="where the CSV files are replaced (%(default)s)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(_BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}. Choose from: {', '.join(_BENCHMARKS)}")
    if not all(any((options.samples / kind).glob("*.jpg")) for kind in ("ham10000_original", "hairy", "large")):
        parser.error("--samples must hold JPEG files in ham10000_original/, hairy/ and large/: see docs/performance.md")
    options.out.mkdir(parents=True, exist_ok=True)
    names = options.names or [name for name in _BENCHMARKS if name != _ONLY_BY_NAME]
    if len(names) > 1:  # a process for each, or skinlab's tuning of malloc would speed up the next one's baseline
        command = [sys.executable, "-m", __package__, "--samples", options.samples, "--out", options.out]
        sys.exit(sum(subprocess.call([*command, name]) != 0 for name in names))
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(options.samples.resolve(), Path(scratch))
        inputs.empty_the_cache()
        _record(_BENCHMARKS[names[0]](inputs), options.out / f"{names[0]}.csv")


def _record(rows: Iterable[Row], path: Path) -> None:
    """Row by row, so that a later case that runs out of memory loses none."""
    written = []
    for row in rows:
        print(row, flush=True)
        written.append(asdict(row))
        table = pd.DataFrame(written).astype({"baseline_seconds": float})
        table.insert(4, "ratio", table["baseline_seconds"] / table["seconds"])
        table.assign(hardware=hardware()).to_csv(path, index=False, float_format="%.4g")


main()
