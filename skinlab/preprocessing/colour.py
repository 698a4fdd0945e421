"""Colour constancy."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from skinlab.preprocessing.pipeline import Step
from skinlab.preprocessing.pixels import Rgb, checked_rgb


def shades_of_gray(rgb: Rgb, power: float = 6) -> Rgb:
    """Divides out the illuminant, estimated as each channel's Minkowski mean and scaled to unit length."""
    rgb = checked_rgb(rgb)
    levels = np.arange(256.0)
    counts = np.stack([cv2.calcHist([rgb], [channel], None, [256], [0, 256]).ravel() for channel in range(3)])
    illuminant = (counts @ (levels / 255) ** power) ** (1 / power)
    gains = np.divide(np.sqrt(np.mean(illuminant**2)), illuminant, out=np.ones(3), where=illuminant > 0)
    table = np.rint(levels[:, None] * gains).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table[None]))


class ShadesOfGray(Step):
    power: Annotated[float, Field(ge=1, le=100)] = 6

    def __call__(self, rgb: Rgb) -> Rgb:
        return shades_of_gray(rgb, self.power)
