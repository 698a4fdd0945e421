"""Tests of whether two models differ on the same cases. McNemar and DeLong take the cases as independent."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

ROUNDING = 1e-6


class McNemar(NamedTuple):
    gained: int
    """Cases that the model gets right, and the baseline wrong."""
    lost: int
    p_exact: float
    chi_square: float
    """`(b - c)^2 / (b + c)`, without a continuity correction."""
    p_chi_square: float


class DeLong(NamedTuple):
    difference: float
    standard_error: float
    p_value: float


def z_test(difference: float, error: float) -> float:
    """The two-sided p-value. Cases too few to vary give an error of 0, which is no evidence, so that gives NaN."""
    if error < ROUNDING:
        return 1.0 if abs(difference) < ROUNDING else np.nan
    return float(2 * special.ndtr(-abs(difference) / error))


def mcnemar(is_right: ArrayLike, baseline_is_right: ArrayLike) -> McNemar:
    ours, theirs = np.asarray(is_right, bool), np.asarray(baseline_is_right, bool)
    gained, lost = int((ours & ~theirs).sum()), int((~ours & theirs).sum())
    chi_square = (gained - lost) ** 2 / max(1, gained + lost)
    p_exact = min(1.0, 2 * float(special.bdtr(min(gained, lost), gained + lost, 0.5)))
    return McNemar(gained, lost, p_exact, chi_square, float(special.chdtrc(1, chi_square)))


def _share_below(values: NDArray, others: NDArray) -> NDArray:
    """For each value, the share of `others` below it. A tie counts half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(others))


def auroc(is_positive: NDArray, scores: NDArray) -> float:
    """NaN without both sides. A comparison needs thousands of these, and scikit-learn's takes milliseconds."""
    if is_positive.all() or not is_positive.any():
        return np.nan
    return float(_share_below(scores[is_positive], scores[~is_positive]).mean())


def delong(is_positive: ArrayLike, scores: ArrayLike, baseline_scores: ArrayLike) -> DeLong:
    """The model's AUROC minus the baseline's. NaN with fewer than two cases on a side."""
    positive, ours, theirs = np.asarray(is_positive, bool), np.asarray(scores), np.asarray(baseline_scores)
    if min(positive.sum(), (~positive).sum()) < 2:
        return DeLong(np.nan, np.nan, np.nan)
    gains = [
        _share_below(ours[side], ours[~side]) - _share_below(theirs[side], theirs[~side])
        for side in (positive, ~positive)
    ]
    difference = float(gains[0].mean())
    error = float(np.sqrt(sum(gain.var(ddof=1) / len(gain) for gain in gains)))
    return DeLong(difference, error, z_test(difference, error))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjusted p-values, in the order given. A NaN stays, and does not count as a test."""
    given = np.asarray(p_values, float)
    order = np.argsort(given)[: np.count_nonzero(~np.isnan(given))]
    adjusted = np.full(len(given), np.nan)
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
