"""Backbones, fusion heads and losses, in plain torch."""

from skinlab.models.backbones import Backbone, TimmBackbone, TorchvisionBackbone
from skinlab.models.classifier import Classifier
from skinlab.models.heads import Hybrid, ImageOnly, MetaBlock, MetadataConcat, MetadataOnly
from skinlab.models.losses import CrossEntropy, Focal, LogitAdjusted, MalignantFocal, WeightedCrossEntropy

__all__ = [
    "Backbone",
    "Classifier",
    "CrossEntropy",
    "Focal",
    "Hybrid",
    "ImageOnly",
    "LogitAdjusted",
    "MalignantFocal",
    "MetaBlock",
    "MetadataConcat",
    "MetadataOnly",
    "TimmBackbone",
    "TorchvisionBackbone",
    "WeightedCrossEntropy",
]
