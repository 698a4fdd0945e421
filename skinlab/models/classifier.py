"""The whole model."""

from collections.abc import Iterable
from typing import Self, cast

import torch
from torch import Tensor, nn

from skinlab.models.backbones import Backbone


class Classifier(nn.Module):
    """The head gets the backbones' features side by side. Most models have one backbone."""

    def __init__(self, backbones: Backbone | Iterable[Backbone], head: nn.Module) -> None:
        super().__init__()
        self.backbones = nn.ModuleList([backbones] if isinstance(backbones, Backbone) else backbones)
        self.head = head
        self.frozen = False

    def forward(self, images: Tensor, metadata: Tensor) -> Tensor:
        return self.logits(self.features(images) if self.backbones else metadata[:, :0], metadata)

    def features(self, images: Tensor) -> Tensor:
        return torch.cat([backbone(images).float() for backbone in self.backbones], dim=1)

    def logits(self, features: Tensor, metadata: Tensor) -> Tensor:
        # Half-precision logits tie, which distorts AUROC.
        with torch.autocast(features.device.type, enabled=False):
            return self.head(features, metadata)

    def freeze_backbones(self, frozen: bool) -> None:
        self.frozen = frozen
        for backbone in self.backbones:
            cast(Backbone, backbone).freeze(frozen)
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.frozen:  # or batch norm would go on learning
            self.backbones.eval()
        return self
