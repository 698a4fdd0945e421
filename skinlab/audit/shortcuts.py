"""How well the label is predicted without looking at the lesion."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from skinlab.data import Cohort
from skinlab.data.cohort import METADATA
from skinlab.data.combined import SET_COLUMN
from skinlab.data.dealing import deal

_FOLDS = 3
_MOST_ROWS = 20_000


def missing_values(cohort: Cohort) -> pd.DataFrame:
    values = cohort.table[[*METADATA, *cohort.inputs]]
    return values.isna() | values.eq("")


def shortcuts(cohort: Cohort, sizes: pd.DataFrame) -> pd.DataFrame:
    """For each `clue` and `label`, the cross-validated `auroc` against the rest, and the `noise` of a useless clue's.

    `column` is the one that scores best by itself, where a clue from the metadata is three times beyond its noise.
    Folds are whole groups. The test split is left out, since people choose their inputs by this.
    """
    table = cohort.table[cohort.table["split"] != "test"]
    table = table.sample(frac=1, random_state=0).groupby("label").head(_MOST_ROWS // len(cohort.classes))
    clues = {
        "metadata": table[[*METADATA, *cohort.inputs]],
        "which values are missing": missing_values(cohort).loc[table.index],
        "image size": sizes.loc[table.index],
        "source": table.filter(["source", SET_COLUMN]),
    }
    folds = deal(table["group"], table["label"], dict.fromkeys(map(str, range(_FOLDS)), 1), seed=0)
    groups = table.groupby("label")["group"].nunique()
    noise = np.sqrt((1 / groups + 1 / (groups.sum() - groups)) / 12)  # the Mann-Whitney statistic's
    rows = []
    for clue, columns in clues.items():
        if not len(varying := columns.columns[columns.nunique(dropna=False) > 1]):
            continue
        scores = _cross_validated(columns[varying], table["label"], folds)
        best = {}
        if set(varying) <= {*METADATA, *cohort.inputs} and (scores - 0.5 - 3 * noise).max() > 0:
            alone = {name: _cross_validated(columns[[name]], table["label"], folds) for name in varying}
            best = pd.DataFrame(alone).idxmax(axis=1).to_dict()
        rows += [(clue, label, auroc, noise[label], best.get(label, "")) for label, auroc in scores.items()]
    found = pd.DataFrame(rows, columns=["clue", "label", "auroc", "noise", "column"])
    return found.astype({"auroc": float, "noise": float})


def _cross_validated(columns: pd.DataFrame, labels: pd.Series, folds: pd.Series) -> pd.Series:
    """Scored fold by fold: pooled scores would put a useless clue below 0.5."""
    numbers = columns.select_dtypes(["number", "bool"])
    inputs, text = numbers.to_numpy(np.float32), columns.drop(columns=numbers.columns)
    if len(text.columns):
        inputs = np.hstack([inputs, OneHotEncoder(sparse_output=False, max_categories=50).fit_transform(text)])
    scores = []
    for fold in folds.unique() if folds.nunique() > 1 else []:
        held_out = (folds == fold).to_numpy()
        forest = RandomForestClassifier(
            30, min_samples_leaf=5, max_leaf_nodes=64, max_features=0.5, class_weight="balanced", random_state=0
        )
        predicted = forest.fit(inputs[~held_out], labels[~held_out]).predict_proba(inputs[held_out])
        for label, probabilities in zip(forest.classes_, predicted.T, strict=True):
            if (truth := labels[held_out] == label).nunique() == 2:
                scores.append((label, roc_auc_score(truth, probabilities)))
    return pd.DataFrame(scores, columns=["label", "auroc"]).groupby("label")["auroc"].mean()
