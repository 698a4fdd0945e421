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
from skinlab.evaluation.significance import z_test

RESAMPLES = 1000
_WEIGHTS_AT_ONCE = 2_000_000
_SIDES: Final = "left", "right"


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, and its value in each resample. What is undefined is NaN."""

    value: float
    resampled: NDArray
    groups: int = 0
    """Of a share: how many groups it rests on."""

    @classmethod
    def mean(cls, estimates: Sequence["Estimate"]) -> "Estimate":
        """Over those that are defined, in each resample."""
        table = np.array([np.append(each.value, each.resampled) for each in estimates]).T
        means = macro_average(table, np.ones(len(estimates)))
        return cls(float(means[0]), means[1:], min((each.groups for each in estimates if each.groups), default=0))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference, if both come from one `Bootstrap`."""
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    @cached_property
    def _defined(self) -> NDArray:
        return self.resampled[~np.isnan(self.resampled)]

    @cached_property
    def _bounds(self) -> Sequence[float]:
        if self.groups and self.value in (0, 1):  # every resample agrees, so Clopper and Pearson's bound stands in
            bound = 0.025 ** (1 / self.groups)
            return (bound, 1.0) if self.value else (0.0, 1 - bound)
        return np.quantile(self._defined, [0.025, 0.975]).tolist() if len(self._defined) else (np.nan, np.nan)

    @property
    def low(self) -> float:
        return self._bounds[0]

    @property
    def high(self) -> float:
        return self._bounds[1]

    @property
    def p_value(self) -> float:
        """Two-sided, against 0. It uses the standard error, since counting resamples gives nothing below 0.002."""
        return z_test(self.value, self._defined.std()) if len(self._defined) else np.nan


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
        means = np.mean(each, axis=0)
        return {name: Estimate(float(row[0]), row[1:]) for name, row in zip(names, means, strict=True)}

    def shares(self, hits: NDArray, bins: NDArray, size: int) -> list[Estimate]:
        """The mean of `hits` in each of `size` bins. Both arrays have a value for each of the rows."""
        means = ratio(self._totals(self._groups, bins, size, hits), self._totals(self._groups, bins, size))
        values = ratio(np.bincount(bins, hits, size), np.bincount(bins, minlength=size))  # in double precision
        groups = np.diff(self._matrix(self._groups, bins, size, 1).indptr)
        return [Estimate(float(v), row[1:], int(n)) for v, row, n in zip(values, means, groups, strict=True)]

    def auroc(self, is_positive: NDArray, repeats: NDArray) -> Estimate:
        """The mean over repeats, each of which has a probability for each of the rows."""
        means = np.mean([self._auroc(self._groups, is_positive, probability) for probability in repeats], axis=0)
        return Estimate(float(means[0]), means[1:])

    def _of_run(self, run: Predictions, names: list[str]) -> list[NDArray]:
        positions = self._images.get_indexer(run.table["image_id"])
        if (positions < 0).any():
            raise ValueError("The predictions hold images that the bootstrap's rows lack. Pass one split of both.")
        groups, classes, probabilities = self._groups[positions], run.classes, run.probabilities
        labels, predicted, size = run.indices("label"), run.indices("predicted"), len(classes)
        support = self._totals(groups, labels, size).T
        right = self._totals(groups, labels, size, labels == predicted).T
        outcomes = outcomes_of(right, support, self._totals(groups, predicted, size).T)
        found, per_class = outcome_scores(outcomes), rates(*outcomes)
        is_true = labels[:, None] == np.arange(size)
        if any(name == "auroc_macro" or name.startswith("auroc:") for name in names):
            columns = zip(is_true.T, probabilities.T, strict=True)
            per_class["auroc"] = np.stack([self._auroc(groups, *column) for column in columns], axis=1)
            found["auroc_macro"] = macro_average(per_class["auroc"], support)
        if "auroc_micro" in names:
            found["auroc_micro"] = self._auroc(groups.repeat(size), is_true.ravel(), probabilities.ravel())
        if "loss" in names:
            total = self._totals(groups, np.zeros_like(labels), 1, image_losses(labels, probabilities))[0]
            found["loss"] = ratio(total, support.sum(axis=1))
        parts = (name.partition(":") for name in names)
        return [per_class[key][:, classes.index(label)] if label else found[key] for key, _, label in parts]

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
