"""Combines the probabilities of several models."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, model_validator

from skinlab.evaluation.metrics import confusion_scores, cross_entropy
from skinlab.evaluation.predictions import Predictions, confusion_matrix
from skinlab.settings import Settings

_FINEST_STEP, _MOST_CANDIDATES = 10, 1000


class Ensemble(Settings):
    method: Literal["mean", "vote", "weighted", "search"] = "mean"
    weights: list[NonNegativeFloat] | None = None
    search_for: Literal["balanced_accuracy", "accuracy", "loss"] = "balanced_accuracy"

    @model_validator(mode="after")
    def _weights_fit_the_method(self) -> Self:
        if (self.method == "weighted") != (self.weights is not None):
            raise ValueError("fusion.method=weighted and fusion.weights=[...] go together")
        if self.weights is not None and not sum(self.weights):
            raise ValueError("at least one weight must be above 0")
        return self

    def __call__(self, members: Sequence[NDArray]) -> NDArray[np.float64]:
        """Each member's probabilities are images x classes."""
        if self.method == "search":
            raise ValueError("Call `fitted` first, which searches the weights.")
        stacked = np.stack(members)
        mean = np.average(stacked, axis=0, weights=self.weights)
        if self.method != "vote":
            return mean
        votes = (stacked.argmax(axis=2)[..., None] == np.arange(stacked.shape[2])).sum(axis=0)
        return (votes + mean) / (len(stacked) + 1)  # the mean is worth less than a vote, so it only breaks ties

    def fitted(self, members: Sequence[Predictions]) -> "Ensemble":
        """With the weights that score best on the validation rows, if the method is `search`."""
        if self.method != "search":
            return self
        validation = [member.part("val") for member in members]
        stacked, labels = np.stack([part.probabilities for part in validation]), validation[0].indices("label")

        def merit(weights: NDArray) -> tuple[float, float]:
            mixed = np.average(stacked, axis=0, weights=weights)
            scores = confusion_scores(confusion_matrix(labels, mixed.argmax(axis=1), mixed.shape[1]))
            return float(scores.get(self.search_for, 0)), -cross_entropy(labels, mixed)

        return Ensemble(method="weighted", weights=max(_candidates(len(members)), key=merit).tolist())


def _candidates(members: int) -> list[NDArray]:
    """Equal weights, and every mix in tenths, or in coarser steps for many members."""
    steps = _FINEST_STEP
    while steps > 1 and math.comb(members + steps - 1, steps) > _MOST_CANDIDATES:
        steps -= 1
    grid = combinations_with_replacement(range(members), steps)
    return [np.full(members, 1 / members), *(np.bincount(picks, minlength=members) / steps for picks in grid)]
