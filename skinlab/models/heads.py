"""Fusion heads: `(image features, metadata) -> logits`.

A constructor is given those of `image_features`, `metadata_features` and `classes` that it names.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from skinlab.settings import Share, checked


class ImageOnly(nn.Module):
    @checked
    def __init__(
        self, image_features: int, classes: int, hidden: Sequence[PositiveInt] = (), dropout: Share = 0.0
    ) -> None:
        super().__init__()
        widths = [image_features, *hidden]
        dense = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
        self.layers = nn.Sequential(*dense, nn.Dropout(dropout), nn.Linear(widths[-1], classes))

    def forward(self, features: Tensor, metadata: Tensor) -> Tensor:
        return self.layers(features)


class MetadataConcat(nn.Module):
    """Papers 1 and 2: the metadata passes a small network, whose output joins the image features."""

    @checked
    def __init__(
        self,
        image_features: int,
        metadata_features: int,
        classes: int,
        hidden: Sequence[PositiveInt] = (64, 32),
        dropout: Share = 0.0,
    ) -> None:
        super().__init__()
        widths = [metadata_features, *hidden]
        dense = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU(), nn.BatchNorm1d(b))]
        self.metadata = nn.Sequential(*dense, nn.Linear(widths[-1], classes), nn.ReLU())
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(image_features + classes, classes))

    def forward(self, features: Tensor, metadata: Tensor) -> Tensor:
        return self.output(torch.cat([features, self.metadata(metadata)], dim=1))
