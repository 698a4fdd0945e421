"""Builds torch optimisers once the model is on its device."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, cast

import torch
from pydantic import ImportString, NonNegativeFloat, PositiveFloat
from torch import nn

from skinlab.errors import UserError
from skinlab.models import Backbone, Classifier
from skinlab.settings import checked

_RATE_WITHOUT_BACKBONE = 1e-3


class Optimizer:
    @checked
    def __init__(
        self,
        kind: ImportString[type[torch.optim.Optimizer]] = torch.optim.AdamW,
        lr: PositiveFloat | Literal["auto"] = "auto",
        weight_decay: NonNegativeFloat = 0.0,
        head_weight_decay: NonNegativeFloat | None = None,
        branches: Sequence[Any] = (),
        **options: Any,
    ) -> None:
        """`options` go to `kind`. Weight decay spares biases and normalisation layers.

        `branches` holds an `Optimizer` for each branch of a hybrid, and this one then trains the rest.
        """
        self.kind, self.lr, self.options = kind, lr, options
        self.weight_decay = weight_decay
        self.head_weight_decay = weight_decay if head_weight_decay is None else head_weight_decay
        self.branches: Sequence[Optimizer] = branches
        try:
            kind([nn.Parameter(torch.zeros(1))], **options)
        except (ValueError, TypeError) as error:
            raise UserError(f"optimizer: {error}") from None

    def rate_for(self, backbones: Sequence[nn.Module] | nn.ModuleList) -> float:
        if self.lr != "auto":
            return self.lr
        rate = min((cast(Backbone, backbone).learning_rate for backbone in backbones), default=_RATE_WITHOUT_BACKBONE)
        return rate * (10 if self.kind is torch.optim.SGD else 1)

    def __call__(self, model: Classifier) -> torch.optim.Optimizer:
        rate = self.rate_for(model.backbones)
        if not self.branches:
            return self._create(rate, list(model.backbones.parameters()), list(model.head.parameters()))
        dense_layers = getattr(model.head, "branches", [nn.Identity()] * len(self.branches))
        optimizers = [
            branch._create(branch.rate_for([backbone]), list(backbone.parameters()), list(dense.parameters()))
            for branch, backbone, dense in zip(self.branches, model.backbones, dense_layers, strict=True)
        ]
        rest = [value for name, value in model.head.named_parameters() if not name.startswith("branches.")]
        return Combined([*optimizers, self._create(rate, [], rest)])

    def _create(self, rate: float, backbone: list[nn.Parameter], head: list[nn.Parameter]) -> torch.optim.Optimizer:
        groups = []
        # No group mixes the two: fused SGD fails when part of a group is unfrozen later than the rest.
        for part, decay in (backbone, self.weight_decay), (head, self.head_weight_decay):
            groups.append({"params": [weight for weight in part if weight.ndim > 1], "weight_decay": decay})
            groups.append({"params": [bias for bias in part if bias.ndim <= 1], "weight_decay": 0.0})
        options: dict[str, Any] = {"lr": rate}
        if "fused" in inspect.signature(self.kind).parameters and (backbone + head)[0].device.type != "mps":
            options["fused"] = True
        return self.kind([group for group in groups if group["params"]], **(options | self.options))


class Combined(torch.optim.Optimizer):
    """Several optimisers that look like one, which keeps Lightning's optimisation automatic."""

    def __init__(self, optimizers: Sequence[torch.optim.Optimizer]) -> None:
        self.optimizers = optimizers
        super().__init__(self._groups(), {})

    def _groups(self) -> list[dict[str, Any]]:
        """The members' own dictionaries, so that a rate set here reaches them."""
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure:
            with torch.enable_grad():
                loss = closure()
        for optimizer in self.optimizers:
            optimizer.step()
        return loss

    def state_dict(self) -> dict[str, Any]:
        return {"optimizers": [optimizer.state_dict() for optimizer in self.optimizers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for optimizer, state in zip(self.optimizers, state_dict["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        self.param_groups = self._groups()  # loading replaces them
