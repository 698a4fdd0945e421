"""Whether two images show the same skin: one is laid over the other, and their fine detail is compared."""

import math
import struct
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from skinlab.audit.features import Features
from skinlab.audit.store import Store
from skinlab.preprocessing.pixels import resize

RECORD = struct.Struct("<f?")
_LEAST_KEYPOINTS = 4
_COPY_THUMBNAILS, _COPY_SIMILARITY = 0.9, 0.5
_BLACK = 24
# A SIFT descriptor is 4 x 4 cells of 8 directions. Mirroring the image only reorders it.
_MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


class Match(NamedTuple):
    similarity: float
    """0 for what chance gives, up to 1 for the same pixels."""
    is_copy: bool
    """The whole frames agree, perhaps after resizing, flipping or quarter turns."""


def compare(a: Features, b: Features) -> Match:
    whole = _compare_frames(a, b)
    return Match(whole, True) if whole >= _COPY_SIMILARITY else Match(_compare_by_keypoints(a, b), False)


def compare_stored(features: Store, pairs: Sequence[str]) -> list[bytes]:
    """A worker's batch. A pair is two keys with a space between them, and each match is packed as `RECORD`."""
    matches = []
    for first, others in groupby(map(str.split, pairs), key=lambda pair: pair[0]):
        a, *partners = map(Features, features.get([first, *(pair[1] for pair in others)]))
        matches += [RECORD.pack(*compare(a, b)) for b in partners]
    return matches


def _oriented(picture: NDArray, way: int) -> NDArray:
    return np.rot90(picture.T if way >= 4 else picture, way)


def _compare_frames(a: Features, b: Features) -> float:
    """Needs no keypoints, so it also finds copies that are tiny or squashed."""
    best = 0.0
    for way in range(8):
        if np.vdot(_oriented(a.thumbnail, way), b.thumbnail) > _COPY_THUMBNAILS and best < _COPY_SIMILARITY:
            pictures = np.ascontiguousarray(_oriented(a.grey, way)), b.grey
            height, width = np.minimum(*(picture.shape for picture in pictures))
            best = max(best, _detail_similarity(*(resize(picture, width, height) for picture in pictures)))
    return best


def _compare_by_keypoints(a: Features, b: Features) -> float:
    if min(len(a.keypoints), len(b.keypoints)) < _LEAST_KEYPOINTS:
        return 0.0
    best = 0.0
    for mirrored in (False, True):
        transform = _alignment(a, b, mirrored)
        if transform is not None:
            best = max(best, _overlaid_similarity(a.grey, b.grey, transform))
        if best >= _COPY_SIMILARITY:
            break
    return best


def _alignment(a: Features, b: Features, mirrored: bool) -> NDArray | None:
    """The affine map from `a` to `b` that most matching keypoints agree on."""
    likeness = (a.descriptors[:, _MIRRORED] if mirrored else a.descriptors) @ b.descriptors.T
    partner = likeness.argmax(axis=1)
    mutual = likeness.max(axis=0)[partner] == likeness.max(axis=1)
    ours, theirs = a.keypoints[mutual], b.keypoints[partner[mutual]]
    sign = -1 if mirrored else 1
    # As complex numbers, turning and zooming is one multiplication.
    source, target = ours["x"] + 1j * sign * ours["y"], theirs["x"] + 1j * theirs["y"]
    turn = theirs["size"] / ours["size"] * np.exp(1j * np.radians(theirs["angle"] - sign * ours["angle"]))
    agreeing = _largest_agreement(source, target, turn)
    if agreeing.sum() < _LEAST_KEYPOINTS:
        return None
    start, end = (np.column_stack([points.real, points.imag]) for points in (source, target))
    transform, _ = cv2.estimateAffinePartial2D(start[agreeing], end[agreeing], ransacReprojThreshold=4, maxIters=100)
    if transform is None:
        return None
    near = np.linalg.norm(start @ transform[:, :2].T + transform[:, 2] - end, axis=1) < 6
    if near.sum() >= 2 * _LEAST_KEYPOINTS:  # enough to also fit the stretching of the skin
        stretched, _ = cv2.estimateAffine2D(start[near], end[near], ransacReprojThreshold=3, maxIters=100)
        transform = transform if stretched is None else stretched
    return transform * [1, sign, 1]


def _largest_agreement(source: NDArray, target: NDArray, turn: NDArray) -> NDArray:
    """Each match implies a whole map. Two agree when each one's map predicts the other."""
    steps = target - target[:, None]
    lengths = abs(steps)
    predicts = (abs(steps - turn[:, None] * (source - source[:, None])) < 0.25 * lengths) & (lengths > 3)
    predicts &= abs(turn - turn[:, None]) < 0.35 * abs(turn[:, None])
    agree = predicts & predicts.T | np.eye(len(turn), dtype=bool)
    return agree[agree.sum(axis=1).argmax()]


def _overlaid_similarity(a: NDArray, b: NDArray, transform: NDArray) -> float:
    if abs(np.linalg.det(transform[:, :2])) > 1:  # only the coarser image's detail is in both
        a, b, transform = b, a, cv2.invertAffineTransform(transform)
    size = b.shape[1], b.shape[0]
    covered = cv2.warpAffine(np.ones_like(a), transform, size) > 0
    return _detail_similarity(cv2.warpAffine(a, transform, size, borderMode=cv2.BORDER_REFLECT), b, covered)


def _detail_similarity(a: NDArray, b: NDArray, covered: NDArray | bool = True) -> float:
    """The median of local correlations, so a shared ruler, vignette or speck of dust counts for little."""
    margin = np.ones((1 + min(a.shape) // 10,) * 2, np.uint8)  # the rim of a black surround is no skin either
    skin = covered & (cv2.erode(np.minimum(a, b), margin) > _BLACK)
    if not skin.any():
        return 0.0
    a, b = _detail(a, skin), _detail(b, skin)
    ab, aa, bb = (cv2.blur(product, (15, 15))[skin] for product in (a * b, a * a, b * b))
    correlation = np.median(ab / np.sqrt((aa + 0.02) * (bb + 0.02))).item()
    chance = _chance(math.sqrt(a.size), math.sqrt(skin.sum()))
    return max(0.0, (correlation - chance) / (1 - chance))


def _chance(picture_side: float, overlap_side: float) -> float:
    """About the most that different lesions correlate. In a tiny picture, the outline is all the detail there is."""
    tiny = np.interp(picture_side, [32, 64, 128, 200], [0.96, 0.8, 0.45, 0])
    return min(0.96, max(float(tiny), 24 / overlap_side))


def _detail(grey: NDArray, skin: NDArray) -> NDArray:
    """Finer than a lesion's outline and the lighting, and coarser than noise and JPEG's artefacts."""
    values = grey.astype(np.float32)
    detail = cv2.GaussianBlur(values, (0, 0), 1) - cv2.GaussianBlur(values, (0, 0), 3)
    limit = np.median(abs(detail[skin])) + 0.1  # or one sharp edge would outweigh the skin around it
    return detail.clip(-limit, limit)
