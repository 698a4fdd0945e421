"""Backbones, fusion heads and losses, in plain torch."""

from skinlab.models.backbones import Backbone, TimmBackbone, TorchvisionBackbone
from skinlab.models.classifier import Classifier
from skinlab.models.heads import ImageOnly, MetadataConcat
from skinlab.models.losses import CrossEntropy, Focal, LogitAdjusted, WeightedCrossEntropy

__all__ = [
    "Backbone",
    "Classifier",
    "CrossEntropy",
    "Focal",
    "ImageOnly",
    "LogitAdjusted",
    "MetadataConcat",
    "TimmBackbone",
    "TorchvisionBackbone",
    "WeightedCrossEntropy",
]
