"""Builds a torch optimiser once the model is on its device."""

import inspect
from typing import Any, Literal

import torch
from pydantic import ImportString, NonNegativeFloat, PositiveFloat
from torch import nn

from skinlab.errors import UserError
from skinlab.models import Classifier
from skinlab.settings import checked


class Optimizer:
    @checked
    def __init__(
        self,
        kind: ImportString[type[torch.optim.Optimizer]] = torch.optim.AdamW,
        lr: PositiveFloat | Literal["auto"] = "auto",
        weight_decay: NonNegativeFloat = 0.0,
        **options: Any,
    ) -> None:
        """`options` go to `kind`. Weight decay spares biases and normalisation layers."""
        self.kind, self.lr, self.weight_decay, self.options = kind, lr, weight_decay, options
        try:
            kind([nn.Parameter(torch.zeros(1))], **options)
        except (ValueError, TypeError) as error:
            raise UserError(f"optimizer: {error}") from None

    def rate_for(self, model: Classifier) -> float:
        if self.lr != "auto":
            return self.lr
        return model.backbone.learning_rate * (10 if self.kind is torch.optim.SGD else 1)

    def __call__(self, model: Classifier) -> torch.optim.Optimizer:
        parameters = list(model.parameters())
        groups = [
            {
                "params": [weight for weight in parameters if weight.ndim > 1],
                "weight_decay": self.weight_decay,
            },
            {"params": [bias for bias in parameters if bias.ndim <= 1], "weight_decay": 0.0},
        ]
        options = {"lr": self.rate_for(model)}
        if "fused" in inspect.signature(self.kind).parameters and parameters[0].device.type != "mps":
            options["fused"] = True
        return self.kind(groups, **(options | self.options))
