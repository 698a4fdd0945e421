"""Fills masked pixels so that each is the mean of its neighbours inside the image."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from skinlab.preprocessing.pixels import Rgb

_KNOWN, _MASKED = -1, -2
_MAX_ERROR = 0.5  # grey levels; rounding adds another half


def laplace_fill(rgb: Rgb, mask: NDArray[np.bool_]) -> Rgb:
    """Each channel has its own mask. A channel that is masked everywhere has no border, and stays as it is."""
    filled = rgb.copy()
    if mask.any():
        _fill(filled.reshape(-1), np.flatnonzero(mask), rgb.shape[1])
    return filled


@njit(cache=True, nogil=True)
def _fill(values: Rgb, masked: NDArray[np.intp], width: int) -> None:
    """Solves each connected region by itself: most are small, and converge within a few steps."""
    row = 3 * width
    place = np.full(len(values), _KNOWN, np.int32)  # for a visited pixel, its position in its region
    place[masked] = _MASKED
    region = np.empty(len(masked), np.int64)
    links = np.empty((len(masked), 4), np.uint32)
    degree, border = np.empty(len(masked)), np.empty(len(masked))
    for start in masked:
        if place[start] != _MASKED:
            continue
        region[0], place[start] = start, 0
        size, current, border_pixels = 1, 0, 0
        while current < size:
            pixel = region[current]
            column = pixel % row
            inside = column >= 3, column < row - 3, pixel >= row, pixel < len(values) - row
            degree[current] = border[current] = 0
            for side, offset in enumerate((-3, 3, -row, row)):
                links[current, side] = 0  # slot 0 of the solver's vectors stands for "no unknown here"
                if not inside[side]:
                    continue
                neighbour = pixel + offset
                degree[current] += 1
                if place[neighbour] == _KNOWN:
                    border[current] += values[neighbour]
                    border_pixels += 1
                    continue
                if place[neighbour] == _MASKED:
                    region[size], place[neighbour] = neighbour, size
                    size += 1
                links[current, side] = place[neighbour] + 1
            current += 1
        if border_pixels:
            # No pixel is off by more than the largest residual times the largest value of the solution
            # for a right-hand side of ones. A residual of 0.5 gives that value to within a factor of two.
            gain = 2 * _solve(links[:size], degree[:size], np.ones(size), 0.0, 0.5).max()
            mean = border[:size].sum() / border_pixels
            solution = _solve(links[:size], degree[:size], border[:size], mean, _MAX_ERROR / gain)
            for index in range(size):
                values[region[index]] = min(255, max(0, round(solution[index])))


@njit(cache=True, nogil=True, fastmath=True)
def _solve(
    links: NDArray[np.uint32], degree: NDArray, border: NDArray, guess: float, tolerance: float
) -> NDArray[np.float64]:
    """Conjugate gradients on `degree * x - sum of linked x = border`, until no residual is above `tolerance`."""
    size = len(degree)
    solution, residual, product = np.full(size, guess), np.empty(size), np.empty(size)
    padded = np.zeros(size + 1)
    direction = padded[1:]
    direction[:] = guess
    _multiply(links, degree, padded, product)
    residual[:] = border - product
    direction[:] = residual
    squared, unsettled = (residual**2).sum(), (np.abs(residual) > tolerance).sum()
    while unsettled:
        step = squared / _multiply(links, degree, padded, product)
        previous, squared, unsettled = squared, 0.0, 0
        for index in range(size):
            solution[index] += step * direction[index]
            residual[index] -= step * product[index]
            squared += residual[index] ** 2
            unsettled += abs(residual[index]) > tolerance
        carried = squared / previous
        for index in range(size):
            direction[index] = residual[index] + carried * direction[index]
    return solution


@njit(cache=True, nogil=True, fastmath=True)
def _multiply(links: NDArray[np.uint32], degree: NDArray, padded: NDArray, product: NDArray) -> float:
    """Writes the matrix times the vector into `product`, and returns their dot product."""
    dot = 0.0
    for index in range(len(degree)):
        around = padded[links[index, 0]] + padded[links[index, 1]]
        around += padded[links[index, 2]] + padded[links[index, 3]]
        product[index] = degree[index] * padded[index + 1] - around
        dot += product[index] * padded[index + 1]
    return dot
