"""Every score names its average. Macro averages cover the classes that the split holds."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from skinlab.evaluation.predictions import Predictions
from skinlab.evaluation.significance import auroc

Scores = dict[str, Any]
Outcomes = tuple[NDArray, NDArray, NDArray, NDArray]
"""True positives, false positives, false negatives and true negatives, with the classes on the last axis."""


def ratio(part: NDArray, whole: NDArray, if_empty: float = np.nan) -> NDArray:
    return np.divide(part, whole, out=np.full(np.shape(whole), if_empty), where=whole > 0)


def rates(tp: NDArray, fp: NDArray, fn: NDArray, tn: NDArray) -> dict[str, NDArray]:
    return {
        "sensitivity": ratio(tp, tp + fn),
        "specificity": ratio(tn, tn + fp),
        # A class that is never predicted counts as 0. Leaving it out would reward ignoring it.
        "ppv": ratio(tp, tp + fp, if_empty=0.0),
        "npv": ratio(tn, tn + fn, if_empty=0.0),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "fnr": ratio(fn, tp + fn),
        "fpr": ratio(fp, tn + fp),
    }


def outcomes_of(right: NDArray, support: NDArray, called: NDArray) -> Outcomes:
    """From a confusion matrix's diagonal, row sums and column sums."""
    return right, called - right, support - right, support.sum(axis=-1, keepdims=True) - support - called + right


def _outcomes(confusion: NDArray) -> Outcomes:
    counts = confusion.astype(float)
    return outcomes_of(np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(axis=-1), counts.sum(axis=-2))


def macro_average(per_class: NDArray, support: NDArray) -> NDArray:
    counted = (support > 0) & ~np.isnan(per_class)
    return ratio(np.where(counted, per_class, 0).sum(axis=-1), counted.sum(axis=-1))


def confusion_scores(confusion: NDArray) -> dict[str, NDArray]:
    """From one confusion matrix with true classes in rows, or from a stack of them."""
    return outcome_scores(_outcomes(confusion))


def outcome_scores(outcomes: Outcomes) -> dict[str, NDArray]:
    tp, fp, fn, _ = outcomes
    support, called = tp + fn, tp + fp
    total = support.sum(axis=-1)
    macro = {f"{name}_macro": macro_average(values, support) for name, values in rates(*outcomes).items()}
    micro = {f"{name}_micro": value for name, value in rates(*(n.sum(axis=-1) for n in outcomes)).items()}
    spread = (total**2 - (support**2).sum(axis=-1)) * (total**2 - (called**2).sum(axis=-1))
    return {
        "accuracy": ratio(tp.sum(axis=-1), total),
        "balanced_accuracy": macro["sensitivity_macro"],
        "mcc": ratio(tp.sum(axis=-1) * total - (support * called).sum(axis=-1), np.sqrt(spread), if_empty=0.0),
        **macro,
        **micro,
    }


def image_losses(labels: NDArray, probabilities: NDArray) -> NDArray:
    return -np.log(probabilities[np.arange(len(labels)), labels].clip(np.finfo(float).eps))


def cross_entropy(labels: NDArray, probabilities: NDArray) -> float:
    return float(image_losses(labels, probabilities).mean())


def _ranking(is_true: NDArray, probability: NDArray) -> dict[str, float]:
    if is_true.all() or not is_true.any():
        return {"auroc": np.nan, "average_precision": np.nan}
    return {"auroc": auroc(is_true, probability), "average_precision": average_precision_score(is_true, probability)}


def _numbers(scores: Mapping[str, Any]) -> Scores:
    """An undefined score is None, which JSON can hold."""
    return {name: None if np.isnan(value) else float(value) for name, value in scores.items()}


def score(predictions: Predictions, training_counts: Mapping[str, int]) -> Scores:
    """`training_counts` tells which class the always-the-commonest baseline answers."""
    classes, confusion = predictions.classes, predictions.confusion()
    probabilities, support = predictions.probabilities, confusion.sum(axis=1)
    is_true = predictions.indices("label")[:, None] == np.arange(len(classes))
    ranked = [_ranking(*columns) for columns in zip(is_true.T, probabilities.T, strict=True)]
    ranking = {name: np.array([scores[name] for scores in ranked]) for name in ranked[0]}
    per_class = rates(*_outcomes(confusion)) | ranking
    commonest = np.argmax([training_counts.get(name, 0) for name in classes])
    overall = {
        **confusion_scores(confusion),
        "majority_accuracy": support[commonest] / support.sum(),
        **{f"{name}_macro": macro_average(values, support) for name, values in ranking.items()},
        **{f"{name}_micro": value for name, value in _ranking(is_true.ravel(), probabilities.ravel()).items()},
        "loss": cross_entropy(predictions.indices("label"), probabilities),
    }
    return {
        "images": len(predictions),
        **_numbers(overall),
        "per_class": {
            name: {
                "support": int(support[index]),
                **_numbers({key: row[index] for key, row in per_class.items()}),
            }
            for index, name in enumerate(classes)
        },
    }


def score_splits(
    predictions: Predictions, training_counts: Mapping[str, int], malignant: Collection[str]
) -> dict[str, Scores | None]:
    """The content of `metrics.json`. A split without images is None."""
    in_malignant = sum(count for name, count in training_counts.items() if name in malignant)
    side_counts = {"malignant": in_malignant, "benign": sum(training_counts.values()) - in_malignant}

    def score_split(part: Predictions) -> Scores:
        sides = part.benign_malignant(malignant)
        binary = score(sides, side_counts) if sides else None
        if binary:  # a plain name, such as `sensitivity`, is that of the malignant side
            binary |= binary["per_class"]["malignant"]
        return score(part, training_counts) | {"benign_malignant": binary}

    parts = {split: predictions.part(split) for split in ("val", "test")}
    return {split: score_split(part) if part else None for split, part in parts.items()}
