"""The image type, and the one way in which images are resized."""

import cv2
import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]


def checked_rgb(image: Rgb) -> Rgb:
    array = np.ascontiguousarray(image)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise ValueError(f"Expected a uint8 array of height x width x 3, got {array.dtype} {array.shape}.")
    return array


def resize(rgb: Rgb, width: int, height: int) -> Rgb:
    shrinks = width <= rgb.shape[1] or height <= rgb.shape[0]
    interpolation = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(rgb, (width, height), interpolation=interpolation))


def reduce_to(rgb: Rgb, long_side: int) -> Rgb:
    """Keeps the aspect ratio, and never enlarges."""
    height, width = rgb.shape[:2]
    scale = long_side / max(height, width)
    return rgb if scale >= 1 else resize(rgb, max(1, round(width * scale)), max(1, round(height * scale)))
