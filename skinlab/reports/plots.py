"""Figures. Each function returns a matplotlib `Figure`, drawn without pyplot's global state."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from sklearn.metrics import auc, roc_curve

from skinlab.evaluation import Predictions
from skinlab.evaluation.bootstrap import Estimate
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


def _finish_square(axes: Axes, legend_below: bool, legend_title: str | None = None, **labels: str) -> None:
    """Adds the legend, and the diagonal that the curves are read against."""
    place: dict[str, Any] = (
        {"loc": "upper left", "bbox_to_anchor": (-0.12, -0.15)} if legend_below else {"loc": "lower right"}
    )
    if axes.lines:
        axes.legend(title=legend_title, fontsize=8.5, **place)
    axes.plot([0, 1], [0, 1], color="#bbbbbb", linestyle=":", linewidth=1)
    axes.set(aspect="equal", **labels)


def _roc(curves: Mapping[str, tuple[NDArray, NDArray]], of_models: bool, **labels: str) -> Figure:
    figure = Figure((4.2, 4.2))
    axes = figure.subplots()
    for name, (is_positive, probability) in curves.items():
        if is_positive.any() and not is_positive.all():
            false_rate, true_rate, _ = roc_curve(is_positive, probability)
            label = _model_name(name) if of_models else f"{short(name, 40)} ({auc(false_rate, true_rate):.3f})"
            axes.plot(false_rate, true_rate, label=label)
    _finish_square(
        axes, of_models, None if of_models else "AUROC", xlabel="1 - specificity", ylabel="sensitivity", **labels
    )
    return figure


@styled
def roc_curves(curves: Mapping[str, tuple[Predictions, str]]) -> Figure:
    """For each name, the curve of one class against the rest."""
    columns = {
        name: ((run.table["label"] == positive).to_numpy(), run.table[f"p_{positive}"].to_numpy())
        for name, (run, positive) in curves.items()
    }
    return _roc(columns, of_models=False)


@styled
def roc_of_models(curves: Mapping[str, tuple[NDArray, NDArray]], target: str) -> Figure:
    """For each model, which cases are positive, and its probabilities for that."""
    return _roc(curves, of_models=True, title=f"{short(target)} against the rest")


def _model_name(name: str) -> str:
    """In full, since the end may be all that differs. A legend would hide one that starts with an underscore."""
    return textwrap.fill(f" {name}" if name.startswith("_") else name, 60)


@styled
def reliability_diagram(curves: Mapping[str, Reliability], legend_below: bool = False) -> Figure:
    """A dot's area shows the share of the images in its bin."""
    figure = Figure((4.2, 4.2))
    axes = figure.subplots()
    for name, (confidence, accuracy, images) in curves.items():
        (line,) = axes.plot(confidence, accuracy, linewidth=1, label=_model_name(name))
        axes.scatter(confidence, accuracy, 4 + 300 * images / images.sum(), color=line.get_color(), alpha=0.7, lw=0)
    _finish_square(axes, legend_below, xlabel="confidence in the predicted class", ylabel="share that is right")
    return figure


@styled
def intervals(
    estimates: Mapping[str, Estimate],
    axis: str,
    runs: Mapping[str, Sequence[float]] | None = None,
    reference: float | None = None,
) -> Figure:
    """A line for each estimate, with a tick for each of its `runs`."""
    names, places = [_model_name(name) for name in estimates], range(len(estimates))
    height = len(names) * (0.14 + 0.16 * max(name.count("\n") + 1 for name in names))
    figure = Figure((4, height + 0.2))
    axes = figure.add_axes((0, 0, 1, 1))
    values, lows, highs = np.transpose([(each.value, each.low, each.high) for each in estimates.values()])
    if ticks := [(value, place) for place, name in enumerate(estimates) for value in (runs or {}).get(name, ())]:
        axes.plot(*np.transpose(ticks), "|", color=_COLOURS[1], markersize=9)
    axes.hlines(places, lows, highs, color=_COLOURS[0], linewidth=1.5)
    axes.plot(values, places, "o", color=_COLOURS[0], markersize=5)
    if reference is not None:
        axes.axvline(reference, color="#444444", linewidth=0.8)
    axes.set_yticks(places, names, fontsize=9)
    axes.set(xlabel=axis, ylim=(len(names) - 0.4, -0.6), axisbelow=True)
    axes.locator_params(axis="x", nbins=6)
    axes.grid(axis="x", color="#e6ebf0")
    return figure
