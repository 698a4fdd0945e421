"""95% intervals from resampling whole groups, because the images of one lesion are not independent.

A resample is a weight for each group. Every score is made of weighted sums, so one sparse matrix product
gives them for all resamples at once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skinlab.evaluation.metrics import image_losses, macro_average, outcome_scores, outcomes_of, rates, ratio
from skinlab.evaluation.predictions import Predictions
from skinlab.evaluation.significance import ROUNDING, z_test

RESAMPLES = 1000
_FEWEST_GROUPS = 5
"""Fewer cannot show how much a score varies."""
_SPANS = {"mcc": (-1.0, 1.0), "loss": (0.0, np.inf)}
_WEIGHTS_AT_ONCE = 2_000_000
_SIDES: Final = "left", "right"


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, and its value in each resample. What is undefined is NaN."""

    value: float
    resampled: NDArray
    groups: tuple[int, ...]
    """How many groups it rests on. A mean over classes has a count for each."""
    span: tuple[float, float] = (0.0, 1.0)
    """The values that the score can take."""
    is_share: bool = False

    @classmethod
    def mean(cls, estimates: Sequence["Estimate"]) -> "Estimate":
        """Over those that are defined, in each resample."""
        table = np.array([np.append(each.value, each.resampled) for each in estimates]).T
        means = macro_average(table, np.ones(len(estimates)))
        groups = tuple(count for each in estimates for count in each.groups if count) or (0,)
        return cls(float(means[0]), means[1:], groups, is_share=all(each.is_share for each in estimates))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference, if both come from one `Bootstrap`."""
        span = self.span[0] - other.span[1], self.span[1] - other.span[0]
        groups = min(self.groups, other.groups, key=min)
        return Estimate(self.value - other.value, self.resampled - other.resampled, groups, span)

    @cached_property
    def _defined(self) -> NDArray:
        return self.resampled[~np.isnan(self.resampled)]

    @property
    def _has_few_groups(self) -> bool:
        return min(self.groups) < _FEWEST_GROUPS

    @cached_property
    def _bounds(self) -> Sequence[float]:
        """Resamples hold only cases that were seen. Where that makes them agree too well, the unseen ones count."""
        if np.isnan(self.value) or not len(self._defined):
            return np.nan, np.nan
        low, high = np.quantile(self._defined, [0.025, 0.975]).tolist()
        if not (self.is_share or self._has_few_groups or high - low < ROUNDING):
            return low, high
        rarest = [count for count in self.groups if count < _FEWEST_GROUPS] or [min(self.groups)]
        unseen = max(sum(map(_unseen, rarest)) / len(self.groups), _unseen(sum(self.groups)))
        worst, best = (self.value + unseen * (end - self.value) for end in self.span)
        return min(low, worst), max(high, best)

    @property
    def low(self) -> float:
        return self._bounds[0]

    @property
    def high(self) -> float:
        return self._bounds[1]

    @property
    def p_value(self) -> float:
        """Two-sided, against 0. It uses the standard error, since counting resamples gives nothing below 0.002."""
        if not len(self._defined):
            return np.nan
        return z_test(self.value, 0 if self._has_few_groups else self._defined.std())


def _unseen(groups: int) -> float:
    """The share of all cases that so many groups can miss: Clopper and Pearson's upper bound for none found."""
    return 1 - 0.025 ** (1 / groups) if groups else 1.0


def _count(groups: NDArray) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def _groups_behind(name: str, groups: NDArray, is_true: NDArray, is_called: NDArray) -> tuple[int, ...]:
    """The masks are images x classes, and hold only its own class for a score of one."""
    key, _, label = name.partition(":")
    if not label and key.endswith(("_macro", "balanced_accuracy", "mcc")):
        return tuple(_count(groups[column]) for column in is_true.T if column.any())
    if not label:
        return (_count(groups),)
    sides = {"specificity": [~is_true], "fpr": [~is_true], "ppv": [is_called], "npv": [~is_called]}
    sides["auroc"] = [is_true, ~is_true]
    return (min(_count(groups[side[:, 0]]) for side in sides.get(key, [is_true])),)


class Bootstrap:
    """Resamples the groups of `rows`, a table with `image_id` and `group`, such as `cohort.part("test")`."""

    def __init__(self, rows: pd.DataFrame, resamples: int = RESAMPLES, seed: int = 0) -> None:
        self._images = pd.Index(rows["image_id"])
        self._groups, names = pd.factorize(rows["group"], sort=True)
        count, generator = len(names), np.random.default_rng(seed)
        weights = np.ones((count, 1 + resamples), np.uint8)  # the first column is the sample itself
        for column in weights.T[1:]:
            column[:] = np.bincount(generator.integers(count, size=count), minlength=count)
        step = max(1, _WEIGHTS_AT_ONCE // max(1, len(rows)))
        self._weights = [weights[:, start : start + step].copy() for start in range(0, 1 + resamples, step)]

    def scores(self, runs: Predictions | Sequence[Predictions], names: Iterable[str]) -> dict[str, Estimate]:
        """The mean over `runs`, each of which covers the rows or a part of them.

        A name is one of `confusion_scores`, `loss`, `auroc_macro` or `auroc_micro`, or a rate or the AUROC of
        one class, as in `sensitivity:melanoma`.
        """
        names = list(names)
        each = [self._of_run(run, names) for run in ([runs] if isinstance(runs, Predictions) else runs)]
        found = {}
        for name, of_runs in zip(names, zip(*each, strict=True), strict=True):
            values, groups = zip(*of_runs, strict=True)
            means, (key, _, label) = np.mean(values, axis=0), name.partition(":")
            is_share = key != "auroc" if label else key.endswith("accuracy")
            span = _SPANS.get(key, (0.0, 1.0))
            found[name] = Estimate(float(means[0]), means[1:], min(groups, key=min), span, is_share)
        return found

    def shares(self, hits: NDArray, bins: NDArray, size: int) -> list[Estimate]:
        """The mean of `hits` in each of `size` bins. Both arrays have a value for each of the rows."""
        means = ratio(self._totals(self._groups, bins, size, hits), self._totals(self._groups, bins, size))
        values = ratio(np.bincount(bins, hits, size), np.bincount(bins, minlength=size))  # in double precision
        groups = np.diff(self._matrix(self._groups, bins, size, 1).indptr)
        found = zip(values, means, groups, strict=True)
        return [Estimate(float(value), row[1:], (int(count),), is_share=True) for value, row, count in found]

    def auroc(self, is_positive: NDArray, repeats: NDArray) -> Estimate:
        """The mean over repeats, each of which has a probability for each of the rows."""
        means = np.mean([self._auroc(self._groups, is_positive, probability) for probability in repeats], axis=0)
        groups = min(_count(self._groups[side]) for side in (is_positive, ~is_positive))
        return Estimate(float(means[0]), means[1:], (groups,))

    def _of_run(self, run: Predictions, names: list[str]) -> list[tuple[NDArray, tuple[int, ...]]]:
        """Each score in the sample and the resamples, and the groups that it rests on."""
        positions = self._images.get_indexer(run.table["image_id"])
        if (positions < 0).any():
            raise ValueError("The predictions hold images that the bootstrap's rows lack. Pass one split of both.")
        groups, classes, probabilities = self._groups[positions], run.classes, run.probabilities
        labels, predicted, size = run.indices("label"), run.indices("predicted"), len(classes)
        support = self._totals(groups, labels, size).T
        right = self._totals(groups, labels, size, labels == predicted).T
        outcomes = outcomes_of(right, support, self._totals(groups, predicted, size).T)
        found, per_class = outcome_scores(outcomes), rates(*outcomes)
        is_true, is_called = (indices[:, None] == np.arange(size) for indices in (labels, predicted))
        if any(name == "auroc_macro" or name.startswith("auroc:") for name in names):
            columns = zip(is_true.T, probabilities.T, strict=True)
            per_class["auroc"] = np.stack([self._auroc(groups, *column) for column in columns], axis=1)
            found["auroc_macro"] = macro_average(per_class["auroc"], support)
        if "auroc_micro" in names:
            found["auroc_micro"] = self._auroc(groups.repeat(size), is_true.ravel(), probabilities.ravel())
        if "loss" in names:
            total = self._totals(groups, np.zeros_like(labels), 1, image_losses(labels, probabilities))[0]
            found["loss"] = ratio(total, support.sum(axis=1))
        scores = []
        for name in names:
            key, _, label = name.partition(":")
            own = [classes.index(label)] if label else list(range(size))
            values = per_class[key][:, own[0]] if label else found[key]
            scores.append((values, _groups_behind(name, groups, is_true[:, own], is_called[:, own])))
        return scores

    def _matrix(self, groups: NDArray, bins: NDArray, size: int, values: NDArray | float) -> sparse.csr_array:
        cells = np.broadcast_to(values, len(bins)).astype(np.float32)
        return sparse.csr_array((cells, (bins, groups)), shape=(size, len(self._weights[0])))

    def _totals(self, groups: NDArray, bins: NDArray, size: int, values: NDArray | float = 1) -> NDArray:
        """The sum of the images' values in each bin (rows) and resample (columns)."""
        matrix = self._matrix(groups, bins, size, values)
        return np.hstack([matrix @ weights for weights in self._weights]).astype(float)

    def _auroc(self, groups: NDArray, is_true: NDArray, probability: NDArray) -> NDArray:
        """The share of pairs in the right order. Negatives need only be counted between successive positives."""
        if is_true.mean() > 0.5:  # the same area, with fewer levels
            is_true, probability = ~is_true, -probability
        levels, level = np.unique(probability[is_true], return_inverse=True)
        positives = self._matrix(groups[is_true], level, len(levels), 1)
        # Half of a negative goes on each side of a positive that it ties with.
        places = [np.searchsorted(levels, probability[~is_true], side) for side in _SIDES]
        negatives = self._matrix(np.tile(groups[~is_true], 2), np.concatenate(places), len(levels) + 1, 0.5)
        areas = []
        for weights in self._weights:
            at, below = positives @ weights, (negatives @ weights).cumsum(axis=0)
            ordered = np.einsum("lr,lr->r", at, below[:-1], dtype=float)
            areas.append(ratio(ordered, at.sum(axis=0, dtype=float) * below[-1]))
        return np.concatenate(areas)
