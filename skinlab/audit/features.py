"""What the audit keeps of each image: a small picture, and its SIFT keypoints."""

import io
import struct
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skinlab.preprocessing import decode
from skinlab.preprocessing.pixels import Rgb, reduce_to, resize

_LONG_SIDE = 256
_KEYPOINTS = 300
_LEAST_CONTRAST = 0.004  # a tenth of OpenCV's default, which finds next to nothing on skin
_HEADER = struct.Struct("<III")
_KEYPOINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("size", "<f4"), ("angle", "<f4"), ("descriptor", "u1", 128)])


def extract(file: bytes) -> bytes:
    """From an image file to the record that `Features` reads."""
    rgb = reduce_to(decode(file, 1, _LONG_SIDE), _LONG_SIDE)
    sift = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=_LEAST_CONTRAST)
    found, descriptors = sift.detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)
    rows = [(*point.pt, point.size, point.angle, descriptors[row]) for row, point in enumerate(found[:_KEYPOINTS])]
    picture = io.BytesIO()
    Image.fromarray(rgb).save(picture, "JPEG", quality=95)
    with Image.open(io.BytesIO(file)) as image:
        return _HEADER.pack(*image.size, len(rows)) + np.array(rows, _KEYPOINT).tobytes() + picture.getvalue()


class Features:
    """Unpacks each part when it is first needed, as most comparisons end early."""

    def __init__(self, record: bytes) -> None:
        self.width, self.height, count = _HEADER.unpack_from(record)
        self.keypoints = np.frombuffer(record, _KEYPOINT, count, _HEADER.size)
        self._picture = np.frombuffer(record, np.uint8, offset=_HEADER.size + self.keypoints.nbytes)

    @cached_property
    def rgb(self) -> Rgb:
        return decode(self._picture.tobytes())

    @cached_property
    def grey(self) -> NDArray:
        return np.asarray(cv2.imdecode(self._picture, cv2.IMREAD_GRAYSCALE))

    @cached_property
    def thumbnail(self) -> NDArray:
        """16 x 16, with mean 0 and length 1, so that a dot product is a correlation."""
        small = resize(self.grey, 16, 16).astype(np.float32)
        small -= small.mean()
        return small / max(np.linalg.norm(small).item(), 1e-6)

    @cached_property
    def descriptors(self) -> NDArray:
        """RootSIFT, whose dot products rank matches better than SIFT's distances."""
        counts = self.keypoints["descriptor"].astype(np.float32)
        return np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))


def central_square(picture: NDArray, share: float, side: int) -> NDArray:
    height, width = picture.shape[:2]
    length = max(1, round(share * min(height, width)))
    top, left = (height - length) // 2, (width - length) // 2
    return resize(picture[top : top + length, left : left + length], side, side)
