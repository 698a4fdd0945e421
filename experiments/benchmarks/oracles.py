"""Plain, slow versions of what skinlab does fast. They share no code with it, so they can check it."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve


def disc(radius: float) -> NDArray[np.bool_]:
    reach = int(radius)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    return np.hypot(x, y) <= radius


def hair_mask(
    channel: NDArray[np.uint8], radius: float = 5, threshold: int = 40, margin: float = 3
) -> NDArray[np.bool_]:
    """What lies outside the image takes no part in the closing."""
    dilated = ndimage.maximum_filter(channel, footprint=disc(radius), mode="constant", cval=0)
    closed = ndimage.minimum_filter(dilated, footprint=disc(radius), mode="constant", cval=255)
    return ndimage.binary_dilation(closed.astype(int) - channel > threshold, disc(margin))


def laplace_fill(channel: NDArray[np.uint8], mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    """One equation for each masked pixel: its differences from its neighbours inside the image add up to zero."""
    filled = channel.astype(float)
    if mask.all() or not mask.any():
        return filled
    y, x = np.nonzero(mask)
    equations, pixels = [], []
    for dy, dx in (0, 1), (0, -1), (1, 0), (-1, 0):
        inside = (y + dy >= 0) & (y + dy < mask.shape[0]) & (x + dx >= 0) & (x + dx < mask.shape[1])
        equations.append(np.flatnonzero(inside))
        pixels.append(np.ravel_multi_index((y[inside] + dy, x[inside] + dx), mask.shape))
    rows, columns = np.concatenate(equations), np.concatenate(pixels)
    neighbours = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(y), mask.size))
    system = sparse.diags_array(neighbours.sum(axis=1)) - neighbours[:, np.flatnonzero(mask)]
    filled[mask] = spsolve(system.tocsc(), neighbours @ np.where(mask, 0, filled).ravel())
    return filled


def remove_hair(
    rgb: NDArray[np.uint8], radius: float = 5, threshold: int = 40, margin: float = 3
) -> NDArray[np.float64]:
    """Paper 2's hair removal by a direct sparse solve, not rounded."""
    channels = np.moveaxis(rgb, 2, 0)
    return np.dstack([laplace_fill(channel, hair_mask(channel, radius, threshold, margin)) for channel in channels])


def shades_of_gray(rgb: NDArray[np.uint8], power: float = 6) -> NDArray[np.float64]:
    """As in "Shades of Gray and Colour Constancy", not rounded."""
    illuminant = np.mean(rgb.astype(float) ** power, axis=(0, 1)) ** (1 / power)
    return np.clip(rgb / (illuminant / np.linalg.norm(illuminant) * np.sqrt(3)), 0, 255)
