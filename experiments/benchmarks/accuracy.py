"""Time to accuracy: the plain script's five epochs against `experiment=quick`, each from a cold start.

python -m experiments.benchmarks.accuracy HAM10000_FOLDER [OUTPUT_DIR]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from experiments.benchmarks import plain
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import hardware, skinlab
from experiments.benchmarks.training import run_script
from skinlab.reports import plots
from skinlab.runs import Run
from skinlab.training import Hardware

RESULTS, PICTURE = Path("experiments/results/time_to_accuracy.csv"), Path("docs/images/time_to_accuracy.svg")


def measure(root: Path, inputs: Inputs, output_dir: Path) -> pd.DataFrame:
    """Minutes from the start of each process to each validation score."""
    inputs.empty_the_cache()
    started = time.time()
    skinlab("train", "data=local", f"data.root={root}", "experiment=quick", f"output_dir={output_dir}")
    run = max(Run.all_in(output_dir), key=lambda run: run.config_file.stat().st_mtime)
    validated = (run.folder / "history.csv").stat().st_mtime - started
    rows = [("experiment=quick", validated, run.history["val_balanced_accuracy"].iloc[-1])]

    table, precision = str(run.folder / "cohort.csv"), Hardware.detect().precision
    script = plain.Script(
        table, pretrained=True, epochs=5, workers=os.cpu_count() or 0, weighted=True, precision=precision
    )
    started = time.time()
    history = run_script(inputs, script)["history"]
    rows += [("plain script", epoch["time"] - started, epoch["val_balanced_accuracy"]) for epoch in history]
    times = pd.DataFrame(rows, columns=["contender", "minutes", "val_balanced_accuracy"])
    return times.assign(minutes=times["minutes"] / 60, precision=precision, hardware=hardware())


@plots.styled
def draw(times: pd.DataFrame) -> Figure:
    figure = Figure((5.5, 3))
    axes = figure.subplots()
    for contender, rows in times.groupby("contender"):
        axes.plot(rows["minutes"], rows["val_balanced_accuracy"], marker="o", label=contender)
    axes.set(xlabel="minutes", ylabel="validation balanced accuracy", xlim=(0, None))
    axes.legend()
    return figure


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(sys.argv[2] if len(sys.argv) > 2 else scratch)
        times = measure(Path(sys.argv[1]), Inputs(Path(), Path(scratch)), output)
    times.to_csv(RESULTS, index=False, float_format="%.3f")
    PICTURE.write_bytes(plots.as_vector(draw(times), "svg"))
    print(times.to_string(index=False))
