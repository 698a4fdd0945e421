"""The pictures and further tables that a paper's file can ask for under `figures`."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from skinlab.evaluation import Predictions
from skinlab.preprocessing import HairRemoval, decode
from skinlab.preprocessing.pixels import Rgb
from skinlab.reports import plots
from skinlab.reports.run import preprocessing_examples
from skinlab.reports.tables import Table
from skinlab.reproduction.findings import Findings

_SAMPLES_PER_CLASS, _HAIRY_IMAGES = 4, 3


class Section(NamedTuple):
    title: str
    plots: dict[str, Figure] = {}
    pictures: list[tuple[str, Rgb | str]] = []
    """Captions, with pixels or a path."""
    table: Table | None = None


def _first_repeats(findings: Findings) -> dict[str, Predictions]:
    return {name: cell.predictions()[0] for name, cell in findings.cells.items()}


def _confusion(findings: Findings) -> Section:
    drawn = {name: plots.confusion_matrix(predictions) for name, predictions in _first_repeats(findings).items()}
    return Section("Confusion matrices", drawn)


def _benign_malignant(findings: Findings) -> Section:
    sides = {
        name: first.benign_malignant(findings.cohort.malignant) for name, first in _first_repeats(findings).items()
    }
    return Section(
        "Benign against malignant", {name: plots.confusion_matrix(two) for name, two in sides.items() if two}
    )


def _roc(findings: Findings) -> Section:
    drawn = {
        name: plots.roc_curves({label: (predictions, label) for label in predictions.classes})
        for name, predictions in _first_repeats(findings).items()
    }
    return Section("ROC curves, one class against the rest", drawn)


def _curves(findings: Findings) -> Section:
    runs = {name: cell.runs[0] for name, cell in findings.cells.items() if not cell.runs[0].members}
    drawn = {name: plots.learning_curves(run.history, run.metrics["epoch"]) for name, run in runs.items()}
    return Section("Learning curves", drawn)


def _class_weights(findings: Findings) -> Section:
    counts = findings.cohort.counts()["train"].items()
    rows = [
        [label, f"{n:,}", f"{weight:.3f}"] for (label, n), weight in zip(counts, findings.class_weights, strict=True)
    ]
    return Section("Class weights", table=Table(["Class", "Training images", "Weight"], rows))


def _cohort(findings: Findings) -> Section:
    table = findings.cohort.table
    decades = (table["age"] // 10 * 10).map(lambda age: f"{age:2.0f} to {age + 9:.0f}", na_action="ignore")
    columns = {"Diagnosis": table["label"], "Sex": table["sex"], "Site": table["site"], "Age": decades.fillna("")}
    return Section("The cohort", {name: _bars(values.replace("", "missing")) for name, values in columns.items()})


@plots.styled
def _bars(values: pd.Series) -> Figure:
    counts = values.value_counts().sort_index(ascending=False)
    figure = Figure((2.8, 0.5 + 0.24 * len(counts)))
    axes = figure.subplots()
    axes.bar_label(axes.barh([plots.short(name) for name in counts.index], counts), fmt="{:,.0f}", padding=3)
    axes.set(xlabel="images")
    return figure


def _hair_stages(findings: Findings) -> Section:
    pipelines = (cell.preprocessing for cell in findings.cells.values())
    using = [(whole, step) for whole in pipelines for step in whole.steps.values() if isinstance(step, HairRemoval)]
    pictures: list[tuple[str, Rgb | str]] = []
    for pipeline, step in using[:1]:
        for _, path, _ in preprocessing_examples(findings.cohort, pipeline)[:_HAIRY_IMAGES]:
            pictures += step.stages(decode(path)).items()
    return Section("The stages of hair removal", pictures=pictures)


def _samples(findings: Findings) -> Section:
    name, predictions = list(_first_repeats(findings).items())[-1]
    shown = predictions.table.sample(frac=1, random_state=0).groupby("label").head(_SAMPLES_PER_CLASS)
    rows = shown.merge(findings.cohort.table[["image_id", "path"]]).sort_values("label").itertuples()
    pictures = [(f"{row.label}, called {row.predicted} ({row.image_id})", row.path) for row in rows]
    return Section(f"Random test images, as predicted by: {name}", pictures=pictures)


SECTIONS: dict[str, Callable[[Findings], Section]] = {
    "confusion": _confusion,
    "benign_malignant": _benign_malignant,
    "roc": _roc,
    "curves": _curves,
    "class_weights": _class_weights,
    "cohort": _cohort,
    "hair_stages": _hair_stages,
    "samples": _samples,
}
