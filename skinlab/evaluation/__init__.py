"""Scores, computed from predictions alone."""

from skinlab.evaluation.ensemble import Ensemble
from skinlab.evaluation.metrics import confusion_scores, score, score_splits
from skinlab.evaluation.predictions import Predictions

__all__ = ["Ensemble", "Predictions", "confusion_scores", "score", "score_splits"]
