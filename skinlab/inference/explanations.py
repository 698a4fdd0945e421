"""What led to an answer: where in the image, and which metadata."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import pandas as pd
import torch
from captum.attr import LayerGradientXActivation
from numpy.typing import NDArray
from torch import Tensor, nn

from skinlab.inference.model import TrainedModel, backbones_of, without
from skinlab.models import Backbone, Classifier
from skinlab.preprocessing.pixels import Rgb, resize

_FEWEST_CELLS = 4  # along a side of the map; a small image's last feature map is a single cell
_PICTURE_SIDE = 448


@dataclass(frozen=True)
class Explanation:
    probabilities: dict[str, float]
    explained: str
    picture: Rgb | None
    """The heat map over the preprocessed image."""
    effects: dict[str, float]
    """For each metadata field, the explained class's probability less what it would be if the field were missing."""

    @property
    def predicted(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


def explain(model: TrainedModel, pixels: Rgb, row: pd.DataFrame, chosen: str | None = None) -> Explanation:
    """Of one image's predicted class, or of the chosen one."""
    rows = pd.concat([row, *(without(row, [field]) for field in model.fields)])
    answers = model.probabilities([pixels] * len(rows), model.features(rows))
    classes = model.recipe.classes
    index = classes.index(chosen) if chosen else int(answers[0].argmax())
    (heat,) = heat_maps(model, [pixels], row, [classes[index]])
    return Explanation(
        probabilities=dict(zip(classes, answers[0].tolist(), strict=True)),
        explained=classes[index],
        picture=None if heat is None else overlay(pixels, heat),
        effects=dict(zip(model.fields, (answers[0, index] - answers[1:, index]).tolist(), strict=True)),
    )


def heat_maps(
    model: TrainedModel, pixels: Sequence[Rgb], rows: pd.DataFrame, classes: Sequence[str]
) -> list[NDArray | None]:
    """For each image, how much each pixel's surroundings speak for its class, from 0 to 1.

    It is gradient times activation on the last feature map, which is Grad-CAM for a network that ends in average
    pooling. The maps of a hybrid's branches and an ensemble's members are added. None if there is no feature map.
    """
    size, features = model.recipe.image_size, model.features(rows)
    weights = model.recipe.ensemble.weights or [1.0] * len(model.classifiers)
    methods = [
        (weight, LayerGradientXActivation(partial(_log_odds, network), layers))
        for network, weight in zip(model.classifiers, weights, strict=True)
        if (layers := [layer for part in backbones_of(network) if (layer := _feature_layer(part, size)) is not None])
    ]
    maps: list[NDArray | None] = []
    for image, encoded, name in zip(pixels, features, classes, strict=True):  # one by one, as gradients take memory
        images, metadata = model.tensors([image], encoded[None])
        heat = np.zeros((size, size), np.float32)
        for weight, method in methods:
            arguments = metadata, model.recipe.classes.index(name)
            for part in method.attribute(images.float().requires_grad_(), additional_forward_args=arguments):
                grid = _grid(part[0].detach()).float().cpu().numpy()
                heat += weight * grid.size * cv2.resize(grid, (size, size), interpolation=cv2.INTER_CUBIC)
        maps.append(heat.clip(0) / max(heat.max(), np.finfo(np.float32).tiny) if methods else None)
    return maps


def _log_odds(network: Classifier, images: Tensor, metadata: Tensor, target: int) -> Tensor:
    """Unlike a logit, it ignores what all classes share. Unlike a probability, it does not level off."""
    logits = network(images, metadata)
    others = torch.cat([logits[:, :target], logits[:, target + 1 :]], dim=1)
    return logits[:, target] - others.logsumexp(dim=1)


def _grid(values: Tensor) -> Tensor:
    """Sums over the channels of one image's feature map, whichever way it is laid out."""
    if values.ndim == 2:  # tokens, of which the patches come last
        side = math.isqrt(len(values))
        return values[len(values) - side**2 :].sum(dim=1).view(side, side)
    return values.sum(dim=0 if values.shape[1] == values.shape[2] else 2)


@torch.no_grad()
def _feature_layer(backbone: Backbone, image_size: int) -> nn.Module | None:
    """Found by watching one pass, so that it works for any network."""
    modules = dict(backbone.network.named_modules())
    cells: dict[str, int] = {}

    def watch(name: str, module: nn.Module, inputs: object, output: object) -> None:
        is_map = isinstance(output, Tensor) and output.ndim in (3, 4) and name not in cells
        cells[name] = len(_grid(output[0])) if is_map else 0  # type: ignore[index]

    # Deeper modules are parts of a block, and a shortcut goes round them.
    watched = [name for name in modules if name and (name.count(".") < 2 or name.endswith(".norm1"))]
    hooks = [modules[name].register_forward_hook(partial(watch, name)) for name in watched]
    try:
        backbone(backbone.mean.new_zeros(1, 3, image_size, image_size))
    finally:
        for hook in hooks:
            hook.remove()
    if getattr(backbone.network, "global_pool", None) == "token":
        # Only the class token is read, so the patches last matter where they enter the last attention.
        cells = {name: side for name, side in cells.items() if name.endswith(".norm1")} or cells
    enough = min(_FEWEST_CELLS, max(cells.values(), default=0))
    return next((modules[name] for name in reversed(cells) if cells[name] >= enough > 1), None)


def overlay(rgb: Rgb, heat: NDArray) -> Rgb:
    """The image, coloured from blue to red as the heat rises, and untouched where there is none."""
    rgb = resize(rgb, _PICTURE_SIDE, _PICTURE_SIDE)
    heat = cv2.resize(heat, (_PICTURE_SIDE, _PICTURE_SIDE))
    colours = cv2.applyColorMap(np.uint8(255 * heat), cv2.COLORMAP_TURBO)[..., ::-1]  # type: ignore[call-overload]
    opacity = 0.55 * np.minimum(1, 2.5 * heat)[..., None]
    return (rgb * (1 - opacity) + colours * opacity).round().astype(np.uint8)
