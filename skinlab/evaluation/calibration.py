"""Whether probabilities mean what they say, and temperature scaling, which repairs them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from skinlab.evaluation.metrics import cross_entropy

BINS = 15
_WIDEST_TEMPERATURE = 20


class Reliability(NamedTuple):
    """A value for each bin of confidence that holds images."""

    confidence: NDArray
    accuracy: NDArray
    images: NDArray


def reliability(labels: NDArray, probabilities: NDArray, bins: int = BINS) -> Reliability:
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    place = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], confidence)
    images = np.bincount(place)
    held = images > 0
    mean_confidence, accuracy = (np.bincount(place, each)[held] / images[held] for each in (confidence, is_right))
    return Reliability(mean_confidence, accuracy, images[held])


def calibration_scores(labels: NDArray, probabilities: NDArray) -> dict[str, float]:
    confidence, accuracy, images = reliability(labels, probabilities)
    errors = probabilities - (labels[:, None] == np.arange(probabilities.shape[1]))
    return {
        "ece": float(np.average(abs(confidence - accuracy), weights=images)),
        "brier": float((errors**2).sum(axis=1).mean()),
        "loss": cross_entropy(labels, probabilities),
    }


def _logits(probabilities: NDArray) -> NDArray:
    return np.log(probabilities.clip(np.finfo(float).eps))


def with_temperature(probabilities: NDArray, temperature: float | NDArray) -> NDArray:
    return special.softmax(_logits(probabilities) / temperature, axis=-1)


def fit_temperature(labels: NDArray, probabilities: NDArray) -> float:
    """The one with the least cross-entropy. Without a mistake to learn from, that would be 0, so 1 is kept."""
    if (probabilities.argmax(axis=1) == labels).all():
        return 1.0
    logits = _logits(probabilities)
    logits -= logits.max(axis=1, keepdims=True)
    of_truth = logits[np.arange(len(labels)), labels].mean()

    def loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        return np.log(np.exp(logits * scale).sum(axis=1)).mean() - of_truth * scale

    limit = np.log(_WIDEST_TEMPERATURE)
    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-limit, limit), method="bounded").x))
