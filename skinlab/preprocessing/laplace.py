"""Fills masked pixels so that each is the mean of its neighbours inside the image.

The channels' masks nearly coincide, so a pixel that is masked in any of them is one node with four lanes. Three are
its colours. The fourth is its gain: the error that it would have if every node's residual were 1. No colour is off by
more than the largest residual times the largest gain, which tells when to stop.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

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
    guess = np.zeros(4)  # a running mean of the border, which is closer than the hair's own colour
    for node, pixel in enumerate(pixels):
        column, degree = pixel % np.uint32(width), 0
        inside = column > 0, column < width - 1, pixel >= width, pixel < len(colours) - width
        for side, offset in enumerate((-1, 1, -width, width)):
            neighbour = pixel + offset * inside[side]  # at the edge the node itself, which adds no residual
            if not place[neighbour]:
                share = 1 / min(rows + 1 - len(pixels), _TILE)
                for channel in range(3):
                    values[rows, channel] = colours[neighbour, channel]
                    guess[channel] += share * (values[rows, channel] - guess[channel])
                values[rows, _GAIN] = 0
                place[neighbour] = rows = rows + 1
            links[node, side] = place[neighbour] - 1
            degree += inside[side]
        for lane in range(4):
            if lane == _GAIN or masked[pixel, lane]:
                values[node, lane], weights[node, lane] = guess[lane], 1 / degree
            else:
                values[node, lane], weights[node, lane] = colours[pixel, lane], 0
    return values, links, weights


@njit(cache=True, nogil=True, fastmath=True)
def _solve(values: NDArray, links: NDArray, weights: NDArray, tiles: NDArray) -> None:
    """Successive over-relaxation of the tiles that have not settled. A single hair settles long before a tuft does."""
    count = len(tiles) - 1
    colour_steps, gain_steps, gains = np.empty(count), np.empty(count), np.empty(count)
    while count:
        for tile in range(count):
            colour_step = gain_step = gain = 0.0
            for node in range(np.uint64(tiles[tile]), np.uint64(tiles[tile + 1])):
                red, green, blue, own = _steps(values, links, weights, node)
                colour_step = max(colour_step, max(abs(red), abs(green), abs(blue)))
                gain_step, gain = max(gain_step, abs(own)), max(gain, values[node, _GAIN])
            colour_steps[tile], gain_steps[tile], gains[tile] = colour_step, gain_step, gain
        max_residual = _MAX_ERROR * (1 - _MAX_GAIN_RESIDUAL) / max(1, gains.max())
        unsettled = [  # with Young's best factor, as the lowest eigenvalue is about 1 / gain; any below 2 converges
            (tile, 2 / (1 + (2 * (gains[tile] + 10)) ** -0.5))
            for tile in range(count)
            if 4 * colour_steps[tile] > max_residual or 4 * gain_steps[tile] > _MAX_GAIN_RESIDUAL
        ]
        if not unsettled:
            return
        for _ in range(_SWEEPS_PER_CHECK):
            for tile, factor in unsettled:
                for node in range(np.uint64(tiles[tile]), np.uint64(tiles[tile + 1])):
                    steps = _steps(values, links, weights, node)
                    for lane in range(4):
                        values[node, lane] += factor * steps[lane]


@njit(inline="always")
def _steps(values: NDArray, links: NDArray, weights: NDArray, node: int) -> tuple[float, ...]:
    """In each lane, the change that clears the node's residual: at least a quarter of it, or 0 for a known colour."""
    left, right, up, down = links[node, 0], links[node, 1], links[node, 2], links[node, 3]

    def step(lane: int) -> float:
        around = values[left, lane] + values[right, lane] + values[up, lane] + values[down, lane]
        return weights[node, lane] * (around + (lane == _GAIN) - 4 * values[node, lane])

    return step(0), step(1), step(2), step(3)
