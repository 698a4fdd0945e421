"""Random changes to training images, by albumentations."""

import os
import random
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import ValidationError

from skinlab.errors import UserError
from skinlab.preprocessing.pixels import Rgb, resize

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it calls the network

import albumentations

_Transforms = Mapping[str, Mapping[str, Any] | None]
_KINDS = albumentations.BasicTransform, albumentations.BaseCompose
_FLIPS_AND_TURNS = "HorizontalFlip", "VerticalFlip", "Transpose", "RandomRotate90", "D4", "SquareSymmetry"
_SEEDS_TRIED = 1024


class Augmentation:
    """`transforms` maps albumentations' class names to their arguments, in order; None leaves one out.

    A container such as `OneOf` has `transforms` of its own, in the same form.
    """

    def __init__(self, transforms: _Transforms) -> None:
        self.pipeline = albumentations.Compose(_transforms(transforms, "augmentation.transforms"), strict=True)

    def __call__(self, rgb: Rgb, seed: int, size: int) -> Rgb:
        """The result depends on the seed alone, whichever worker computes it."""
        self.pipeline.set_random_state(np.random.default_rng(seed), random.Random(seed))
        try:
            rgb = self.pipeline(image=rgb)["image"]
        except Exception as error:  # albumentations and OpenCV each raise their own kinds
            raise UserError(
                f"augmentation.transforms fails on an image of {len(rgb)} pixels, the cache_size ({error})."
            ) from None
        if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
            raise UserError(
                "Augmentation must keep images uint8 with three channels. Normalize and ToTensorV2 are not needed: "
                "each backbone does that itself."
            )
        return resize(rgb, size, size)

    def view(self, seed: int) -> list[int]:
        """Where flips and turns put an image's corners."""
        return self(np.arange(4, dtype=np.uint8).repeat(3).reshape(2, 2, 3), seed, 2)[..., 0].ravel().tolist()

    @cached_property
    def seeds(self) -> list[int]:
        """If it only flips and turns, one seed for each of its few views, repeated as often as the view is drawn."""
        if not all(type(step).__name__ in _FLIPS_AND_TURNS for step in self.pipeline.transforms):
            return []
        first: dict[tuple[int, ...], int] = {}
        return [first.setdefault(tuple(self.view(seed)), seed) for seed in range(_SEEDS_TRIED)]


def _transforms(transforms: _Transforms, key: str) -> list[Any]:
    if not isinstance(transforms, Mapping):
        raise UserError(f"{key} must map names to arguments, such as {{HorizontalFlip: {{p: 0.5}}}}.")
    return [_transform(name, arguments, key) for name, arguments in transforms.items() if arguments is not None]


def _transform(name: str, arguments: Mapping[str, Any], key: str) -> Any:
    kind = getattr(albumentations, name, None)
    if not (isinstance(kind, type) and issubclass(kind, _KINDS)):
        raise UserError(f"albumentations has no transform named {name!r}. Check {key}.")
    try:
        if "transforms" in arguments:
            arguments = {**arguments, "transforms": _transforms(arguments["transforms"], f"{key}.{name}.transforms")}
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Argument")  # an unknown argument would only warn
            return kind(**arguments)
    except (ValueError, TypeError, UserWarning) as error:
        raise UserError(f"{key}.{name}: {_reason(error)}") from None


def _reason(error: Exception) -> str:
    """albumentations passes on pydantic's report, which runs to several lines for each argument."""
    invalid = error.__cause__
    if isinstance(invalid, ValidationError):
        return "; ".join(" ".join([*map(str, detail["loc"][:1]), detail["msg"]]) for detail in invalid.errors())
    return str(error)
