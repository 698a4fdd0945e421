"""Time and peak memory of whole commands at a usual size and at ten times that."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image

from experiments.benchmarks.commands import trained_run
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row, Usage, python, scaling_rows, skinlab
from skinlab.evaluation.priors import Prior

_CLASSES = "akiec basal_cell_carcinoma benign_keratosis dermatofibroma melanoma nevus vascular_lesion".split()  # noqa: SIM905
_READ = "import sys; from skinlab.data import *; GroupedSplit()(LocalData(root=sys.argv[1]).read())"
_REPORT = """
import sys; from pathlib import Path; from skinlab.evaluation import score_splits
from skinlab.preprocessing import Preprocessing; from skinlab.reports import write_run_report
from skinlab.runs import Run
run = Run(Path(sys.argv[1]))
write_run_report(run, run.metrics | score_splits(run.predictions, {}, run.cohort.malignant), Preprocessing())
"""


def _patients(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    lesion = np.arange(rows) * 3 // 4
    return pd.DataFrame(
        {
            "image_id": [f"image_{row}" for row in range(rows)],
            "lesion": lesion,
            "label": np.array(_CLASSES)[lesion % len(_CLASSES)],
            "age": random.integers(5, 90, rows),
            "sex": random.choice(["female", "male"], rows),
            "site": random.choice(["head/neck", "upper extremity"], rows),
        }
    )


def _reading(inputs: Inputs, rows: int) -> Usage:
    """The second reading. The first also decodes every file."""
    folder, table = inputs.new_folder(), _patients(rows)
    table.to_csv(folder / "labels.csv", index=False)
    Image.new("RGB", (2, 2)).save(seed := inputs.new_folder() / "seed.bmp")
    pixels = seed.read_bytes()
    for name in table["image_id"]:
        (folder / f"{name}.bmp").write_bytes(pixels + name.encode())
    python("-c", _READ, folder)
    return python("-c", _READ, folder)


def _made_up_runs(inputs: Inputs, template: Path, runs: int, held_out: int) -> Path:
    """Copies of a real run, with a larger cohort and random predictions. Five seeds share each setting."""
    folder, random = inputs.new_folder(), np.random.default_rng(0)
    cohort = _patients(held_out).assign(path=pd.read_csv(template / "cohort.csv")["path"][0])
    cohort = cohort.assign(group=cohort["lesion"], split=np.where(cohort["lesion"] % 2, "val", "test"))
    prior = Prior.of(*np.ones((2, len(_CLASSES)))).model_dump()
    config = yaml.safe_load((template / "config.yaml").read_text()) | {"classes": _CLASSES, "prior": prior}
    for index in range(runs):
        run = shutil.copytree(template, folder / f"run-{index}", ignore=shutil.ignore_patterns("*.safetensors"))
        own = {"seed": index % 5, "batch_size": 8 + index // 5, "identity": config["identity"] | {"config": str(index)}}
        (run / "config.yaml").write_text(yaml.safe_dump(config | own))
        cohort.to_csv(run / "cohort.csv", index=False)
        odds = np.exp(random.normal(size=(held_out, len(_CLASSES))) + 2 * pd.get_dummies(cohort["label"]))
        table = cohort[["image_id", "split", "label"]].assign(predicted=odds.idxmax(axis=1))
        table.join(odds.div(odds.sum(axis=1), axis=0).add_prefix("p_")).to_csv(run / "predictions.csv", index=False)
    return folder


def scaling(inputs: Inputs) -> Iterator[Row]:
    run = trained_run(inputs, "image_size=32")

    def compare(runs: int) -> Usage:
        return skinlab("compare", _made_up_runs(inputs, run, runs, 3_000), "--out", inputs.new_folder())

    def report(images: int) -> Usage:
        return python("-c", _REPORT, _made_up_runs(inputs, run, 1, images) / "run-0")

    works: list[tuple[str, int, Callable[[int], Usage]]] = [
        ("Reading, checking and splitting {:,} rows", 10_000, lambda rows: _reading(inputs, rows)),
        ("Comparing {:,} runs of 3,000 predictions", 10, compare),
        ("Scores and report of {:,} predictions", 3_000, report),
    ]
    for work, usual, measure in works:
        yield from scaling_rows(work, {size: measure(size) for size in (usual, 10 * usual)})
