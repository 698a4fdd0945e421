"""The tables that the terminal and the pages share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skinlab.data import Cohort

SPLIT_NAMES = {"train": "training", "val": "validation", "test": "test"}
RATE_NAMES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "fnr": "FNR",
    "fpr": "FPR",
    "auroc": "AUROC",
    "average_precision": "Average precision",
}
_HEADLINES = {
    "balanced_accuracy": "Balanced accuracy",
    "auroc_macro": "AUROC, macro",
    "accuracy": "Accuracy",
    "majority_accuracy": "Accuracy of always the commonest class",
    "f1_macro": "F1, macro",
    "mcc": "MCC",
    "loss": "Loss (plain cross-entropy)",
}
_MALIGNANT_HEADLINES = {
    "sensitivity": "Malignant: sensitivity",
    "specificity": "Malignant: specificity",
    "auroc": "Malignant: AUROC",
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def rate(value: float | None) -> str:
    return "-" if value is None or value != value else f"{value:.3f}"


def scope(cohort: Cohort) -> str:
    return f"Scores on {cohort.name}, with the split grouped by {cohort.grouped_by}"


def cohort_table(cohort: Cohort) -> Table:
    counts = cohort.counts()
    rows = [(str(label), row.tolist()) for label, row in counts.iterrows()] + [("all classes", counts.sum().tolist())]
    header = ["class", *(SPLIT_NAMES[split] for split in counts), "total"]
    return Table(header, [[label, *(f"{count:,}" for count in [*row, sum(row)])] for label, row in rows])


def headline_table(metrics: Mapping[str, Any]) -> Table:
    scored = {SPLIT_NAMES[split]: metrics[split] for split in ("val", "test") if metrics[split]}
    rows = [[name, *(rate(scores[key]) for scores in scored.values())] for key, name in _HEADLINES.items()]
    if all(sides := [scores["benign_malignant"] for scores in scored.values()]):
        rows += [[name, *(rate(scores[key]) for scores in sides)] for key, name in _MALIGNANT_HEADLINES.items()]
    rows.append(["Images", *(f"{scores['images']:,}" for scores in scored.values())])
    return Table(["", *scored], rows)


def class_table(scores: Mapping[str, Any]) -> Table:
    rows = [
        [name, f"{row['support']:,}", *(rate(row[key]) for key in RATE_NAMES)]
        for name, row in scores["per_class"].items()
    ]
    rows += [
        [
            f"{average} average",
            f"{scores['images']:,}",
            *(rate(scores[f"{key}_{average}"]) for key in RATE_NAMES),
        ]
        for average in ("macro", "micro")
    ]
    return Table(["Class", "Images", *RATE_NAMES.values()], rows)
