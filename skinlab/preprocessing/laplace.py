"""Fills masked pixels so that each is the mean of its neighbours inside the image.

The channels' masks nearly coincide, so a pixel that is masked in any of them is one node with four lanes. Three are
its colours. The fourth is its gain: the error that it would have if every node's residual were 1. No colour is off by
more than the largest residual times the largest gain, which tells when to stop.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from skinlab.preprocessing.lanes import lanes, load, same, store
from skinlab.preprocessing.pixels import Rgb

_MAX_ERROR = 0.5  # grey levels; rounding adds another half
_GAIN = 3  # the lane
_MAX_GAIN_RESIDUAL = 0.2  # the gains then fall short by at most this share
_TILE, _SWEEPS_PER_CHECK = 32, 10


def laplace_fill(rgb: Rgb, mask: NDArray[np.bool_]) -> Rgb:
    """Each channel has its own mask. A channel that is masked everywhere has no border, and stays as it is."""
    filled, mask = rgb.copy(), np.ascontiguousarray(mask)
    if mask.any() and not _fill(filled, mask):
        for channel in np.eye(3, dtype=bool):
            _fill(filled, mask & channel)
    return filled


@njit(cache=True, nogil=True)
def _fill(rgb: Rgb, mask: NDArray[np.bool_]) -> bool:
    """False, with nothing done, if every pixel is a node: without a border the gain is infinite."""
    colours, masked, width = rgb.reshape(-1, 3), mask.reshape(-1, 3), rgb.shape[1]
    pixels, tiles = _nodes(masked, width)
    if len(pixels) == len(colours):
        return False
    values, links, weights = _equations(colours, masked, width, pixels)
    _solve(values, links, weights, tiles)
    for node, pixel in enumerate(pixels):
        for channel in range(3):
            colours[pixel, channel] = min(values[node, channel] + 0.5, 255)
    return True


@njit(cache=True, nogil=True)
def _nodes(masked: NDArray[np.bool_], width: int) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Their pixels, tile by tile, and the bounds of the tiles that have any.

    A tile is like a chessboard whose white squares come first, so that no step has to wait for the one before it.
    """
    height, count, tiles = len(masked) // width, 0, [0]
    pixels = np.empty(len(masked), np.uint32)
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            for parity in range(2):
                for y in range(top, min(top + _TILE, height)):
                    for x in range(left + (y + parity) % 2, min(left + _TILE, width), 2):
                        pixel = np.uint32(y * width + x)  # unsigned indices spare numba a test
                        if masked[pixel, 0] | masked[pixel, 1] | masked[pixel, 2]:
                            pixels[count] = pixel
                            count += 1
            if count > tiles[-1]:
                tiles.append(count)
    return pixels[:count], np.array(tiles)


@njit(cache=True, nogil=True)
def _equations(colours: Rgb, masked: NDArray[np.bool_], width: int, pixels: NDArray) -> tuple[NDArray, ...]:
    """The values of the nodes and then of their border, each node's links to four of those, and its lanes' weights."""
    rows = len(pixels)
    values = np.empty((min(5 * rows, len(colours)), 4))
    links, weights = np.empty((rows, 4), np.uint32), np.empty((rows, 4), np.float32)
    place = np.zeros(len(colours), np.uint32)  # a pixel's row in `values`, counted from 1
    for node, pixel in enumerate(pixels):
        place[pixel] = node + 1
    guess = same(0)  # a running mean of the border, which is closer than the hair's own colour
    for node, pixel in enumerate(pixels):
        column, degree = pixel % np.uint32(width), 0
        inside = column > 0, column < width - 1, pixel >= width, pixel < len(colours) - width
        for side, offset in enumerate((-1, 1, -width, width)):
            neighbour = pixel + offset * inside[side]  # at the edge the node itself, which adds no residual
            if not place[neighbour]:
                known = lanes(colours[neighbour, 0], colours[neighbour, 1], colours[neighbour, 2], 0)
                store(values, rows, known)
                place[neighbour] = rows = rows + 1
                guess = guess + (known - guess) * same(1 / min(rows - len(pixels), _TILE))
            links[node, side] = place[neighbour] - 1
            degree += inside[side]
        store(values, node, guess)
        weights[node] = 1 / degree
        for channel in range(3):
            if not masked[pixel, channel]:
                values[node, channel], weights[node, channel] = colours[pixel, channel], 0
    return values, links, weights


@njit(cache=True, nogil=True, fastmath=True)
def _solve(values: NDArray, links: NDArray, weights: NDArray, tiles: NDArray) -> None:
    """Successive over-relaxation of the tiles that have not settled. A single hair settles long before a tuft does."""
    count = len(tiles) - 1
    squared_steps, highest = np.empty((count, 4)), np.empty((count, 4))
    while True:
        gain = 1.0
        for tile in range(count):
            squared = high = same(0)
            for node in range(np.uint64(tiles[tile]), np.uint64(tiles[tile + 1])):
                step = _step(values, links, weights, node)
                squared, high = max(squared, step * step), max(high, load(values, node))
            store(squared_steps, tile, squared)
            store(highest, tile, high)
            gain = max(gain, highest[tile, _GAIN])
        max_residual, unsettled = _MAX_ERROR * (1 - _MAX_GAIN_RESIDUAL) / gain, []
        for tile in range(count):
            for lane in range(4):
                if 4 * squared_steps[tile, lane] ** 0.5 > (_MAX_GAIN_RESIDUAL if lane == _GAIN else max_residual):
                    # Young's best factor, as the lowest eigenvalue is about 1 / gain. Any below 2 converges.
                    unsettled.append((tile, 2 / (1 + (2 * (highest[tile, _GAIN] + 10)) ** -0.5)))
                    break
        if not unsettled:
            return
        for _ in range(_SWEEPS_PER_CHECK):
            for tile, factor in unsettled:
                for node in range(np.uint64(tiles[tile]), np.uint64(tiles[tile + 1])):
                    store(values, node, load(values, node) + same(factor) * _step(values, links, weights, node))


@njit(inline="always")
def _step(values: NDArray, links: NDArray, weights: NDArray, node: int) -> Any:
    """The change that clears a node's residual: at least a quarter of it, or 0 for a known colour."""
    across = load(values, links[node, 0]) + load(values, links[node, 1])
    down = load(values, links[node, 2]) + load(values, links[node, 3])
    return load(weights, node) * (across + down + (lanes(0, 0, 0, 1) - same(4) * load(values, node)))
