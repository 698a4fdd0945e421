"""Random changes to training images, by albumentations."""

import os
import random
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from skinlab.errors import UserError
from skinlab.preprocessing.pixels import Rgb, resize

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it calls the network

import albumentations


class Augmentation:
    """`transforms` maps albumentations' class names to their arguments, in order; None leaves one out."""

    def __init__(self, transforms: Mapping[str, Mapping[str, Any] | None]) -> None:
        steps = [_transform(name, arguments) for name, arguments in transforms.items() if arguments is not None]
        self.pipeline = albumentations.Compose(steps, strict=True)

    def __call__(self, rgb: Rgb, seed: int, size: int) -> Rgb:
        """The result depends on the seed alone, whichever worker computes it."""
        self.pipeline.set_random_state(np.random.default_rng(seed), random.Random(seed))
        rgb = self.pipeline(image=rgb)["image"]
        if rgb.dtype != np.uint8:
            raise UserError("Augmentation must keep images uint8. Remove Normalize: each backbone does that itself.")
        return resize(rgb, size, size)


def _transform(name: str, arguments: Mapping[str, Any]) -> albumentations.BasicTransform:
    kind = getattr(albumentations, name, None)
    if not (isinstance(kind, type) and issubclass(kind, albumentations.BasicTransform)):
        raise UserError(f"albumentations has no transform named {name!r}. Check augmentation.transforms.")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Argument")  # an unknown argument would only warn
            return kind(**arguments)
    except (ValueError, TypeError, UserWarning) as error:
        raise UserError(f"augmentation.transforms.{name}: {error}") from None
