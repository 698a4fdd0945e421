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
    """Solves each connected region by itself: most are small, and converge within a few steps.

    A region is coloured like a chessboard, and each of its arrays has a row for each colour.
    """
    row, shape = 3 * width, (2, len(masked))
    place = np.full(len(values), _KNOWN, np.int32)  # for a visited pixel, its position among those of its colour
    place[masked] = _MASKED
    pixels, links = np.empty(shape, np.int64), np.empty((*shape, 4), np.uint32)
    degree, border = np.empty(shape), np.empty(shape)
    sizes, visited = np.zeros(2, np.int64), np.zeros(2, np.int64)
    for start in masked:
        if place[start] != _MASKED:
            continue
        sizes[:] = visited[:] = 0
        pixels[0, 0], place[start], sizes[0] = start, 0, 1
        border_sum, border_pixels, own = 0.0, 0, 0
        while visited[0] < sizes[0] or visited[1] < sizes[1]:
            own = own if visited[own] < sizes[own] else 1 - own
            other, current = 1 - own, visited[own]
            pixel = pixels[own, current]
            column = pixel % row
            inside = column >= 3, column < row - 3, pixel >= row, pixel < len(values) - row
            degree[own, current] = border[own, current] = 0
            for side, offset in enumerate((-3, 3, -row, row)):
                links[own, current, side] = 0  # slot 0 of the solver's vectors stands for "no unknown here"
                if not inside[side]:
                    continue
                neighbour = pixel + offset
                degree[own, current] += 1
                if place[neighbour] == _KNOWN:
                    border[own, current] += values[neighbour]
                    border_pixels += 1
                    continue
                if place[neighbour] == _MASKED:
                    pixels[other, sizes[other]], place[neighbour] = neighbour, sizes[other]
                    sizes[other] += 1
                links[own, current, side] = place[neighbour] + 1
            border_sum += border[own, current]
            visited[own] += 1
        if border_pixels:
            # No pixel is off by more than the largest residual times the largest value of the solution
            # for a right-hand side of ones. A residual of 0.5 gives that value to within a factor of two.
            gain = 2 * _solve(links, degree, np.ones((2, sizes.max())), sizes, 0.0, 0.5).max()
            solution = _solve(links, degree, border, sizes, border_sum / border_pixels, _MAX_ERROR / gain)
            for colour in range(2):
                for index in range(sizes[colour]):
                    values[pixels[colour, index]] = min(255, max(0, round(solution[colour, index + 1])))


@njit(cache=True, nogil=True, fastmath=True)
def _solve(
    links: NDArray[np.uint32], degree: NDArray, border: NDArray, sizes: NDArray, guess: float, tolerance: float
) -> NDArray[np.float64]:
    """Conjugate gradients on `degree * x - sum of linked x = border`, until no residual is above `tolerance`.

    The pixels of colour 0 follow from those of colour 1, so only these are unknown. That halves the steps too.
    """
    size, inverse = sizes[1], 1 / degree[0, : sizes[0]]
    solution, padded = np.zeros((2, sizes.max() + 1)), np.zeros((2, sizes.max() + 1))
    unknown, direction = solution[1, 1 : size + 1], padded[1, 1 : size + 1]
    residual, product = np.empty(size), np.empty(size)
    unknown[:] = guess
    _follow(links, inverse, border, solution)
    for index in range(size):
        residual[index] = border[1, index] + _around(links[1], solution[0], index) - degree[1, index] * guess
    direction[:] = residual
    squared, unsettled = (residual**2).sum(), (np.abs(residual) > tolerance).sum()
    while unsettled:
        step = squared / _multiply(links[0], links[1], inverse, degree[1], padded[0], padded[1], product)
        previous, squared, unsettled = squared, 0.0, 0
        for index in range(size):
            unknown[index] += step * direction[index]
            residual[index] -= step * product[index]
            squared += residual[index] ** 2
            unsettled += abs(residual[index]) > tolerance
        carried = squared / previous
        for index in range(size):
            direction[index] = residual[index] + carried * direction[index]
    _follow(links, inverse, border, solution)
    return solution


@njit(cache=True, nogil=True, fastmath=True)
def _follow(links: NDArray[np.uint32], inverse: NDArray, border: NDArray, solution: NDArray) -> None:
    """Makes each pixel of colour 0 the mean of its neighbours."""
    for index in range(len(inverse)):
        solution[0, index + 1] = (border[0, index] + _around(links[0], solution[1], index)) * inverse[index]


@njit(cache=True, nogil=True, fastmath=True)
def _multiply(
    follower_links: NDArray[np.uint32],
    links: NDArray[np.uint32],
    inverse: NDArray,
    degree: NDArray,
    followers: NDArray,
    vector: NDArray,
    product: NDArray,
) -> float:
    """Writes the reduced matrix times `vector` into `product`, and returns their dot product."""
    for index in range(len(inverse)):
        followers[index + 1] = _around(follower_links, vector, index) * inverse[index]
    dot = 0.0
    for index in range(len(product)):
        product[index] = degree[index] * vector[index + 1] - _around(links, followers, index)
        dot += product[index] * vector[index + 1]
    return dot


@njit(inline="always")
def _around(links: NDArray[np.uint32], padded: NDArray, index: int) -> float:
    return (padded[links[index, 0]] + padded[links[index, 1]]) + (padded[links[index, 2]] + padded[links[index, 3]])
