"""Scores, computed from predictions alone."""

from skinlab.evaluation.metrics import confusion_scores, score, score_splits
from skinlab.evaluation.predictions import Predictions

__all__ = ["Predictions", "confusion_scores", "score", "score_splits"]
