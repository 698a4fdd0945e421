"""Time to accuracy: `experiment=quick` against five epochs of the plain script, each from a cold start."""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from experiments.benchmarks import plain
from experiments.benchmarks.baselines import run_script, with_best_workers
from experiments.benchmarks.inputs import Inputs, existing_folder
from experiments.benchmarks.measuring import hardware
from skinlab.reports import plots
from skinlab.runs import Run
from skinlab.training import Hardware

RESULTS, PICTURE = Path("experiments/results/time_to_accuracy.csv"), Path("docs/images/time_to_accuracy.svg")
OURS, THEIRS = "experiment=quick", "plain script"
SCORES = {"val_balanced_accuracy": "validation balanced accuracy", "val_auroc_macro": "validation macro AUROC"}


def measure(root: Path, inputs: Inputs) -> pd.DataFrame:
    """Minutes from the start of each process to a validation score."""
    inputs.empty_the_cache()
    output_dir, started = inputs.new_folder(), time.time()
    settings = "data=local", f"data.root={root}", OURS, f"output_dir={output_dir}"
    with subprocess.Popen([sys.executable, "-um", "skinlab.train", *settings], stdout=subprocess.PIPE) as training:
        minutes = [(time.time() - started) / 60 for line in training.stdout or () if line.startswith(b"Epoch ")]
    if training.returncode:
        sys.exit(training.returncode)
    (run,) = Run.all_in(output_dir)
    ours = run.history.assign(contender=OURS, minutes=minutes)

    device = Hardware.detect()
    script = plain.Script(str(run.folder / "cohort.csv"), pretrained=True, epochs=5, weighted=True)
    script = replace(script, accelerator=device.accelerator, precision=device.precision)
    script, started = with_best_workers(inputs, script, run.cohort.part("train")), time.time()
    theirs = pd.DataFrame(run_script(inputs, script)["history"])
    theirs = theirs.assign(contender=THEIRS, minutes=(theirs["time"] - started) / 60)
    times = pd.concat([ours, theirs])[["contender", "minutes", *SCORES]]
    return times.assign(precision=device.precision, hardware=hardware())


def speed_up(times: pd.DataFrame, score: str) -> float | None:
    """The plain script's whole time, over ours to reach its best score. None if we never do."""
    ours, theirs = (times[times["contender"] == name] for name in (OURS, THEIRS))
    reached = ours["minutes"][ours[score] >= theirs[score].max()]
    return theirs["minutes"].max() / reached.min() if len(reached) else None


@plots.styled
def draw(times: pd.DataFrame) -> Figure:
    figure = Figure((8, 3), layout="constrained")
    for axes, (score, name) in zip(figure.subplots(1, 2), SCORES.items(), strict=True):
        for contender, rows in times.groupby("contender"):
            axes.plot(rows["minutes"], rows[score], marker="o", label=contender)
        axes.axvline(times["minutes"].max() / 4, color="grey", linestyle=":", label="a quarter of the script's time")
        axes.set(xlabel="minutes", ylabel=name, xlim=(0, None))
    axes.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"It writes {RESULTS} and {PICTURE}.")
    parser.add_argument("root", type=existing_folder, help="the folder of HAM10000")
    with tempfile.TemporaryDirectory() as scratch:
        times = measure(parser.parse_args().root, Inputs(Path(), Path(scratch)))
    times.to_csv(RESULTS, index=False, float_format="%.4f")
    PICTURE.write_bytes(plots.as_vector(draw(times), "svg"))
    print(times.to_string(index=False))
    for score, name in SCORES.items():
        ratio = speed_up(times, score)
        print(f"The plain script's best {name}: {f'{ratio:.1f}x as soon' if ratio else 'not reached'} (target 4x)")


if __name__ == "__main__":
    main()
