"""Each image's nearest others, without comparing all pairs."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

_CELL = 1024
_CELLS_SEARCHED = 32
_BLOCK = 2048
_MOST_DIMENSIONS = 384


def nearest_images(embeddings: NDArray, count: int, cells_searched: int = _CELLS_SEARCHED) -> NDArray:
    """From images x views x numbers to images x `count`, nearest first and padded with -1.

    Two images are as near as their nearest views.
    """
    images, views, _ = embeddings.shape
    vectors = _whitened(torch.from_numpy(embeddings).flatten(0, 1))
    scores, found = (part.reshape(images, -1) for part in _nearest_vectors(vectors, count + views, cells_searched))
    ranked = found.gather(1, scores.argsort(dim=1, descending=True, stable=True)) // views
    nearest = np.full((images, count), -1, np.int32)
    for image, row in enumerate(ranked.numpy()):
        others = [other for other in dict.fromkeys(row.tolist()) if other not in (image, -1)][:count]
        nearest[image, : len(others)] = others
    return nearest


def _whitened(vectors: Tensor) -> Tensor:
    """Turns down what all dermoscopy varies in, such as colour, so that what marks one lesion decides."""
    vectors = vectors.to(torch.float32, copy=True)
    normalize(vectors, out=vectors)  # in place, as a copy of a large set takes gigabytes
    vectors -= vectors.mean(dim=0)
    variances, axes = torch.linalg.eigh((vectors.T @ vectors).double())
    projection = (axes / (variances + variances.mean() / 2 + 1e-9).sqrt())[:, -_MOST_DIMENSIONS:].float()
    vectors = vectors @ projection
    return normalize(vectors, out=vectors)


def _nearest_vectors(vectors: Tensor, count: int, cells_searched: int) -> tuple[Tensor, Tensor]:
    scores, found = torch.full((len(vectors), count), -torch.inf), torch.full((len(vectors), count), -1)
    for members, visitors in _cells(vectors, cells_searched):
        for keys in members.split(_BLOCK):
            key_vectors = vectors[keys].T
            for queries in visitors.split(_BLOCK):
                likeness = vectors[queries] @ key_vectors
                better = likeness.amax(dim=1) > scores[queries, -1]
                rows = queries[better]
                scores[rows], best = torch.cat([scores[rows], likeness[better]], dim=1).topk(count)
                found[rows] = torch.where(
                    best < count, found[rows].gather(1, best.clamp(max=count - 1)), keys[(best - count).clamp(min=0)]
                )
    return scores, found


def _cells(vectors: Tensor, cells_searched: int) -> list[tuple[Tensor, Tensor]]:
    """The members of each k-means cell, and the vectors that look there. A small set is one cell, searched exactly."""
    everything, cell_count = torch.arange(len(vectors)), len(vectors) // _CELL
    if cell_count <= cells_searched:
        return [(everything, everything)]

    def closest(centres: Tensor, count: int) -> Tensor:
        return torch.cat([(block @ centres.T).topk(count).indices for block in vectors.split(_BLOCK)])

    def by_cell(cells: Tensor) -> tuple[Tensor, ...]:
        sizes = cells.flatten().bincount(minlength=cell_count).tolist()
        return (cells.flatten().argsort(stable=True) // cells.shape[1]).split(sizes)

    centres = vectors[torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))[:cell_count]]
    for _ in range(5):  # on every vector: cells that were fitted on a sample miss twice as many partners
        centres = normalize(torch.zeros_like(centres).index_add_(0, closest(centres, 1)[:, 0], vectors))
    visited = closest(centres, cells_searched)
    return [cell for cell in zip(by_cell(visited[:, :1]), by_cell(visited), strict=True) if len(cell[0])]
