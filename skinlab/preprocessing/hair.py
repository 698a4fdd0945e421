"""Hair removal as in "System for the Recognizing of Pigmented Skin Lesions with Fusion and Analysis of
Heterogeneous Data Based on a Multimodal Neural Network"."""

import math
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from skinlab.preprocessing.pipeline import Step
from skinlab.preprocessing.pixels import Rgb, checked_rgb, reduce_to


def _disc(radius: float) -> NDArray[np.uint8]:
    """Euclidean, which OpenCV's ellipse is not."""
    offsets = np.arange(-int(radius), int(radius) + 1)
    return (offsets[:, None] ** 2 + offsets**2 <= radius**2).astype(np.uint8)


def _depth(rgb: Rgb, radius: float) -> Rgb:
    """The closed image minus the image."""
    return np.asarray(cv2.morphologyEx(rgb, cv2.MORPH_BLACKHAT, _disc(radius)))


def hair_mask(rgb: Rgb, radius: float = 5, threshold: int = 40, margin: float = 3) -> NDArray[np.bool_]:
    """Per channel: dark structures thinner than a disc of `radius`, widened by `margin`."""
    hair = _depth(rgb, radius) > threshold
    return np.asarray(cv2.dilate(hair.view(np.uint8), _disc(margin))).view(np.bool_)


def remove_hair(rgb: Rgb, radius: float = 5, threshold: int = 40, margin: float = 3) -> Rgb:
    """Replaces the hair mask by the solution of Laplace's equation, at the size that the image has."""
    from skinlab.preprocessing.laplace import laplace_fill  # numba takes a while to import

    rgb = checked_rgb(rgb)
    return laplace_fill(rgb, hair_mask(rgb, radius, threshold, margin))


class HairRemoval(Step):
    radius: Annotated[float, Field(ge=1, le=100)] = 5
    threshold: Annotated[int, Field(ge=0, le=254)] = 40
    margin: Annotated[float, Field(ge=0, le=100)] = 3
    long_side: PositiveInt | None = 600
    """The size at which the radii hold. None applies them at every size, as the paper does."""

    def __call__(self, rgb: Rgb) -> Rgb:
        return remove_hair(*self._arguments(rgb))

    def stages(self, rgb: Rgb) -> dict[str, Rgb]:
        """A picture of each stage, by its caption."""
        rgb, radius, threshold, margin = self._arguments(checked_rgb(rgb))
        depth = _depth(rgb, radius)
        return {
            "Original": rgb,
            "Closed": rgb + depth,
            "Closed minus original": depth,
            "Above the threshold": hair_mask(rgb, radius, threshold, margin=0) * np.uint8(255),
            "Widened": hair_mask(rgb, radius, threshold, margin) * np.uint8(255),
            "Filled": remove_hair(rgb, radius, threshold, margin),
        }

    def _arguments(self, rgb: Rgb) -> tuple[Rgb, float, int, float]:
        """Those of `remove_hair`, at the working size."""
        scale = 1.0
        if self.long_side:
            rgb = reduce_to(rgb, self.long_side)
            scale = max(rgb.shape[:2]) / self.long_side
        return rgb, max(1, self.radius * scale), self.threshold, self.margin * scale

    def input_side(self, output_side: float) -> float:
        return self.long_side or math.inf
