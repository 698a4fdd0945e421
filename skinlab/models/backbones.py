"""Networks that turn uint8 images into feature vectors."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import timm
import torch
import torchvision
from pydantic import NonNegativeInt
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from skinlab.errors import UserError
from skinlab.models.dense import fastest_dense_layers
from skinlab.models.pretrained import loading_weights
from skinlab.settings import checked


class Backbone(nn.Module):
    """Wraps a network that gives batch x features, and normalises as its weights expect."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        network: nn.Module,
        image_size: int,
        mean: Sequence[float] = IMAGENET_DEFAULT_MEAN,
        std: Sequence[float] = IMAGENET_DEFAULT_STD,
    ) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1))
        self.always_frozen: list[nn.Module] = []
        self.width = self._measure_width(image_size)
        self.resolved: dict[str, Any] = {}
        """Arguments to save with a run in place of the given ones, which may mean something else one day."""

    def forward(self, images: Tensor) -> Tensor:
        """From uint8, batch x 3 x height x width."""
        with fastest_dense_layers(images):
            return self.network((images - self.mean) / self.std)

    def freeze(self, frozen: bool) -> None:
        self.requires_grad_(not frozen)
        for module in self.always_frozen:
            for weight in module.parameters(recurse=False):
                weight.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.always_frozen:  # or batch norm would go on learning
            module.training = False
        return self

    @property
    def learning_rate(self) -> float:
        """A rate for Adam that fine-tunes this kind of network. Without batch norm, high rates diverge."""
        kinds = {type(module) for module in self.modules()}
        if any(issubclass(kind, nn.BatchNorm2d) for kind in kinds):
            return 1e-3
        return 2e-5 if any("Attention" in kind.__name__ for kind in kinds) else 1e-4

    @torch.no_grad()
    def _measure_width(self, image_size: int) -> int:
        """Measured, because what a library declares is not always what the network gives."""
        try:
            features = self.eval()(torch.zeros(1, 3, image_size, image_size, dtype=torch.uint8))
        except (RuntimeError, AssertionError) as error:
            raise UserError(f"The backbone cannot take image_size={image_size} ({error}). Try a larger one.") from None
        self.train()
        return features.shape[1]


class TimmBackbone(Backbone):
    @checked
    def __init__(
        self,
        name: str,
        image_size: int = 224,
        pretrained: bool = True,
        weights: Path | None = None,
        dense_layers: bool = True,
        frozen_stages: NonNegativeInt = 0,
        frozen_depthwise: bool = False,
    ) -> None:
        """`dense_layers=False` pools the last feature map, and leaves out dense layers such as VGG's.

        The first `frozen_stages` never train, which saves their backward pass. The stem counts as one.
        `frozen_depthwise` does the same for depthwise filters, whose gradients are slow on a CPU.
        """
        defaults = _timm_defaults(name)
        options: dict[str, Any] = {"img_size": image_size} if defaults.fixed_input_size else {}
        if weights:
            options["pretrained_cfg_overlay"] = {"file": str(weights.expanduser()), "custom_load": False}
        address = f"https://huggingface.co/{defaults.hf_hub_id}" if defaults.hf_hub_id else defaults.url
        if pretrained and not (weights or address):
            raise UserError(f"timm has no pretrained weights for {name}. Pass backbone.pretrained=false.")
        with loading_weights(name, pretrained, weights, str(address)):
            network = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
        frozen = _first_stages(network, frozen_stages) if frozen_stages else []
        if frozen_depthwise:
            frozen += [conv for conv in network.modules() if isinstance(conv, nn.Conv2d) and conv.weight.shape[1] == 1]
        if not dense_layers:
            network = _PooledFeatureMap(network)
        super().__init__(network, image_size, defaults.mean, defaults.std)
        self.always_frozen = frozen
        self.freeze(False)
        self.resolved = {"name": ".".join(filter(None, [defaults.architecture, defaults.tag]))}


class TorchvisionBackbone(Backbone):
    """The two networks of the papers that timm lacks."""

    @checked
    def __init__(
        self,
        name: Literal["alexnet", "squeezenet1_1"],
        image_size: int = 224,
        pretrained: bool = True,
        weights: Path | None = None,
    ) -> None:
        published = torchvision.models.get_model_weights(name)["IMAGENET1K_V1"]
        with loading_weights(name, pretrained, weights, published.url):
            network = torchvision.models.get_model(name, weights=published if pretrained and not weights else None)
            if weights:
                network.load_state_dict(timm.models.load_state_dict(str(weights.expanduser())))
        if name == "alexnet":
            network.classifier[-1] = nn.Identity()
        else:
            network.classifier = nn.AdaptiveAvgPool2d(1)
        super().__init__(network, image_size)


class _PooledFeatureMap(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        if not isinstance(network, timm.models.VGG):
            raise UserError("dense_layers=false is for VGG networks; the others have no such layers.")
        self.features = network.features

    def forward(self, images: Tensor) -> Tensor:
        return self.features(images).mean(dim=(2, 3))


def _first_stages(network: Any, count: int) -> list[nn.Module]:
    """The modules that hold their weights. The stages are those that timm defines for layer-wise rates."""
    stages = list(timm.models.group_parameters(network, network.group_matcher(coarse=True)).values())
    if count >= len(stages):
        raise UserError(
            f"backbone.frozen_stages={count} leaves nothing to train in {len(stages)} stages. Lower it, or freeze the "
            "whole backbone with trainer.freeze_epochs."
        )
    return [network.get_submodule(name.rpartition(".")[0]) for names in stages[:count] for name in names]


def _timm_defaults(name: str) -> timm.models.PretrainedCfg:
    try:
        defaults = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # an unknown tag
        defaults = None
    if defaults is None:
        similar = difflib.get_close_matches(name, timm.list_models() + timm.list_pretrained())
        hint = f"Did you mean {' or '.join(similar)}?" if similar else "timm.list_pretrained() lists the names."
        raise UserError(f"timm has no model {name!r}. {hint}")
    return defaults
