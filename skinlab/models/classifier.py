"""The whole model."""

from typing import Self

import torch
from torch import Tensor, nn

from skinlab.models.backbones import Backbone


class Classifier(nn.Module):
    def __init__(self, backbone: Backbone, head: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = head
        self.frozen = False

    def forward(self, images: Tensor, metadata: Tensor) -> Tensor:
        features = self.backbone(images)
        # Half-precision logits tie, which distorts AUROC.
        with torch.autocast(images.device.type, enabled=False):
            return self.head(features.float(), metadata)

    def freeze_backbone(self, frozen: bool) -> None:
        self.frozen = frozen
        self.backbone.requires_grad_(not frozen)
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.frozen:  # or its batch norm would go on learning
            self.backbone.eval()
        return self
