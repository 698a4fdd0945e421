"""Cropping of the black surround that a dermatoscope leaves."""

from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from skinlab.preprocessing.pipeline import Step
from skinlab.preprocessing.pixels import Rgb, checked_rgb, reduce_to
from skinlab.settings import Share

_SEARCH_SIDE = 256
_THIN = np.ones((5, 5), np.uint8)
_CORNERS = [0, 0, -1, -1], [0, -1, 0, -1]


def crop_border(rgb: Rgb, darkness: int = 40, surround: float = 0.05) -> Rgb:
    """Crops around the lit field until at most `surround` of the image is outside it.

    Images with a lit corner are left alone. Removing all of the surround would cut into large lesions.
    """
    rgb = checked_rgb(rgb)
    small = reduce_to(rgb, _SEARCH_SIDE)
    # Opening removes what is lit but thin: a frame line around the picture, or lettering in a corner.
    lit = cv2.morphologyEx(small.max(axis=2), cv2.MORPH_OPEN, _THIN, borderValue=0) > darkness
    if lit[_CORNERS].any() or lit.mean() < 0.05:
        return rgb
    field = _field(lit)
    x, y, width, height = cv2.boundingRect(field)
    for inset in np.linspace(0, 0.25, 51):
        dx, dy = round(inset * width), round(inset * height)
        box = np.array([[x + dx, y + dy], [x + width - dx, y + height - dy]])
        if field[box[0, 1] : box[1, 1], box[0, 0] : box[1, 0]].mean() >= 1 - surround:
            break
    (left, top), (right, bottom) = np.rint(box * np.divide(rgb.shape[1::-1], small.shape[1::-1])).astype(int)
    return rgb[top:bottom, left:right]


def _field(lit: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The hull of the sizeable lit regions, which takes in a black lesion and leaves out a caption."""
    _, regions, stats, _ = cv2.connectedComponentsWithStats(lit.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    sizeable = lit & (areas >= 0.05 * areas[1:].max())[regions]
    field = np.zeros(lit.shape, np.uint8)
    cv2.fillConvexPoly(field, cv2.convexHull(cv2.findNonZero(sizeable.astype(np.uint8))), 1)
    return field


class BorderCrop(Step):
    darkness: Annotated[int, Field(ge=0, le=254)] = 40
    surround: Share = 0.05

    def __call__(self, rgb: Rgb) -> Rgb:
        return crop_border(rgb, self.darkness, self.surround)

    def input_side(self, output_side: float) -> float:
        return 2 * output_side  # the lit field may span only half of the frame
