"""Figures. Each function returns a matplotlib `Figure`, drawn without pyplot's global state."""

import io
import warnings
from collections.abc import Mapping
from typing import Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import auc, roc_curve

from skinlab.evaluation import Predictions
from skinlab.evaluation.calibration import Reliability

MOST_CLASSES_DRAWN = 30
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444", "#8c6d31"]
styled = matplotlib.rc_context(
    {
        "text.parse_math": False,  # a label may hold dollar signs
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=_COLOURS),
        "legend.frameon": False,
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "axes.edgecolor": "#8a96a3",
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
        "svg.fonttype": "none",  # the browser has more scripts than matplotlib's font
        "svg.hashsalt": "skinlab",
    }
)


@styled
def as_vector(figure: Figure, kind: Literal["svg", "pdf"]) -> bytes:
    buffer, date = io.BytesIO(), "Date" if kind == "svg" else "CreationDate"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        figure.savefig(buffer, format=kind, metadata={date: None}, bbox_inches="tight")
    return buffer.getvalue()


def as_svg(figure: Figure) -> bytes:
    return as_vector(figure, "svg")


def short(label: str, width: int = 28) -> str:
    label = label.replace("_", " ").strip()
    return label if len(label) <= width else label[: width - 1] + "…"


@styled
def learning_curves(history: pd.DataFrame, chosen_epoch: int) -> Figure:
    panels = {
        "Training objective": {"train_loss": "training", "val_loss": "validation"},
        "Validation scores": {
            "val_balanced_accuracy": "balanced accuracy",
            "val_auroc_macro": "AUROC, macro",
            "val_accuracy": "accuracy",
        },
    }
    panels = {title: lines for title, lines in panels.items() if lines.keys() & set(history)}
    figure = Figure((5.2 * len(panels), 3.2), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for column in filter(history.__contains__, lines):
            axes.plot(history["epoch"], history[column], marker="o", markersize=3, label=lines[column])
        axes.axvline(chosen_epoch, color="#999999", linestyle=":", label="chosen epoch")
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend()
    return figure


@styled
def confusion_matrix(predictions: Predictions) -> Figure:
    """Counts, shaded by their share of the true class."""
    counts, names = predictions.confusion(), [short(name) for name in predictions.classes]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    side = 1.6 + 0.36 * len(names)
    figure = Figure((side, side))
    axes = figure.subplots()
    axes.pcolormesh(*[np.arange(len(names))] * 2, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "#222222" if count else "#aaaaaa"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=9)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true", aspect="equal", ylim=(len(names) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    return figure


@styled
def roc_curves(curves: Mapping[str, tuple[Predictions, str]]) -> Figure:
    """For each name, the curve of one class against the rest."""
    figure = Figure((4.2, 4.2))
    axes = figure.subplots()
    for name, (predictions, positive) in curves.items():
        is_positive = predictions.table["label"] == positive
        if is_positive.any() and not is_positive.all():
            false_rate, true_rate, _ = roc_curve(is_positive, predictions.table[f"p_{positive}"])
            axes.plot(false_rate, true_rate, label=f"{short(name, 40)} ({auc(false_rate, true_rate):.3f})")
    if axes.lines:
        axes.legend(title="AUROC", loc="lower right", fontsize=8.5)
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linestyle=":", linewidth=1)
    axes.set(xlabel="1 - specificity", ylabel="sensitivity", aspect="equal")
    return figure


@styled
def reliability_diagram(curves: Mapping[str, Reliability]) -> Figure:
    """A dot's area shows the share of the images in its bin."""
    figure = Figure((4.2, 4.2))
    axes = figure.subplots()
    for name, (confidence, accuracy, images) in curves.items():
        (line,) = axes.plot(confidence, accuracy, linewidth=1, label=short(name, 40))
        axes.scatter(confidence, accuracy, 4 + 300 * images / images.sum(), color=line.get_color(), alpha=0.7, lw=0)
    axes.legend(loc="lower right", fontsize=8.5)
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linestyle=":", linewidth=1)
    axes.set(xlabel="confidence in the predicted class", ylabel="share that is right", aspect="equal")
    return figure
