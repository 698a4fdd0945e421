"""The whole model."""

from collections.abc import Iterable
from typing import Self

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
        features = [backbone(images).float() for backbone in self.backbones] or [metadata[:, :0]]
        # Half-precision logits tie, which distorts AUROC.
        with torch.autocast(images.device.type, enabled=False):
            return self.head(torch.cat(features, dim=1), metadata)

    def freeze_backbones(self, frozen: bool) -> None:
        self.frozen = frozen
        self.backbones.requires_grad_(not frozen)
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.frozen:  # or batch norm would go on learning
            self.backbones.eval()
        return self
