"""Finished runs with made-up predictions, and what a comparison of them wrote."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics as sk

from skinlab.data import Cohort
from skinlab.evaluation import Predictions
from skinlab.files import digest
from skinlab.runs import Identity, Run
from tests.evaluation.made_up import CLASSES, guesses, lesions

ROWS = lesions(150).assign(path="", lesion=lambda table: table["group"])
NUMBER = ROWS.index // 2


def split_rows(fold=None, rows=ROWS, parts=("test", "val", "train")):
    return rows.assign(split=np.take(parts, (NUMBER - (fold or 0)) % 3))


def write_run(loss="ce", seed=0, skill=1.5, fold=None, rows=None, code="a", val_skill=None, classes=CLASSES, **more):
    """A finished run in `runs`, with made-up predictions."""
    rows = split_rows(fold) if rows is None else rows
    choices = {
        "backbone": "resnet18",
        "fusion": "image_only",
        "loss": loss,
        "split": "grouped" if fold is None else "kfold",
    }
    config = {
        "choices": choices,
        "overrides": ["data.root='my images'", f"loss={loss}"],
        "loss": {"gamma": 2} if loss == "focal" else {},
        "split": {"seed": 0} | ({} if fold is None else {"fold": fold, "folds": 3}),
        "seed": seed,
        **more,
    }
    identity = Identity(digest(config), digest(rows.to_csv()), code)
    run, noise = Run.locate(Path("runs"), f"{loss}-seed{seed}", identity), int(str(identity), 16)
    run.folder.mkdir(parents=True)
    run.start(config, Cohort("made up", rows, malignant=frozenset(CLASSES[:2]), grouped_by="lesion"), identity)
    skills = {"val": val_skill or skill, "test": skill}
    parts = [guesses(part, skills[name], noise, classes) for name, part in rows.groupby("split") if name in skills]
    run.write_predictions(Predictions(pd.concat(part.table for part in parts)))
    run.finish({})
    return run


def balanced_accuracy(*runs, split="test"):
    table = pd.concat(run.predictions.part(split).table for run in runs)
    return sk.balanced_accuracy_score(table["label"], table["predicted"])


def read(name):
    return pd.read_csv(f"comparison/{name}.csv")
