"""Fusion heads: `(image features, metadata) -> logits`.

A constructor is given those of `image_features`, `branch_features` (each backbone's share of them),
`metadata_features` and `classes` that it names.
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


class MetaBlock(nn.Module):
    """The metadata scales and shifts each image feature. From "An Attention-Based Mechanism to Combine Images
    and Metadata in Deep Learning Models Applied to Skin Cancer Classification"."""

    @checked
    def __init__(self, image_features: int, metadata_features: int, classes: int, dropout: Share = 0.0) -> None:
        super().__init__()
        self.scale, self.shift = (
            nn.Sequential(nn.Linear(metadata_features, image_features), nn.BatchNorm1d(image_features))
            for _ in range(2)
        )
        self.output = ImageOnly(image_features, classes, dropout=dropout)

    def forward(self, features: Tensor, metadata: Tensor) -> Tensor:
        gated = torch.sigmoid(torch.tanh(self.scale(metadata) * features) + self.shift(metadata))
        return self.output(gated, metadata)


class MetadataOnly(nn.Module):
    """What the metadata alone predicts. It names no `image_features`, so no backbone is built."""

    @checked
    def __init__(self, metadata_features: int, classes: int, hidden: Sequence[PositiveInt] = (64, 32)) -> None:
        super().__init__()
        self.output = ImageOnly(metadata_features, classes, hidden)

    def forward(self, features: Tensor, metadata: Tensor) -> Tensor:
        return self.output(metadata, metadata)


class Hybrid(nn.Module):
    """Paper 3: each backbone's features pass a dense layer of their own before they are joined."""

    @checked
    def __init__(
        self,
        branch_features: Sequence[int],
        classes: int,
        branch_width: PositiveInt = 1024,
        hidden: Sequence[PositiveInt] = (512,),
        dropout: Share = 0.0,
    ) -> None:
        super().__init__()
        self.widths = list(branch_features)
        self.branches = nn.ModuleList(nn.Sequential(nn.Linear(width, branch_width), nn.ReLU()) for width in self.widths)
        self.output = ImageOnly(branch_width * len(self.widths), classes, hidden, dropout)

    def forward(self, features: Tensor, metadata: Tensor) -> Tensor:
        parts = zip(self.branches, features.split(self.widths, dim=1), strict=True)
        return self.output(torch.cat([branch(part) for branch, part in parts], dim=1), metadata)
