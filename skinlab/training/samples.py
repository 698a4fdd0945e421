"""What a loader draws from: images or their cached features, each with its metadata and target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from skinlab.data import ImageCache
from skinlab.preprocessing.pixels import Rgb, resize
from skinlab.training.augmentation import Augmentation
from skinlab.training.sampling import Draw

Batch = tuple[Tensor, Tensor, Tensor]
_Sample = tuple[NDArray, NDArray[np.float32], int]


@dataclass(frozen=True)
class Images:
    cache: ImageCache
    augmentation: Augmentation
    size: int

    def __call__(self, row: int, seed: int | None) -> Rgb:
        rgb = self.cache[row]
        return resize(rgb, self.size, self.size) if seed is None else self.augmentation(rgb, seed, self.size)


@dataclass(frozen=True)
class Features:
    by_seed: Mapping[int | None, NDArray[np.float32]]
    seeds: Sequence[int | None]
    """What an augmentation's seed is replaced by."""

    def __call__(self, row: int, seed: int | None) -> NDArray[np.float32]:
        return self.by_seed[self.seeds[(seed or 0) % len(self.seeds)]][row]


class Samples(Dataset[_Sample]):
    def __init__(self, inputs: Images | Features, metadata: NDArray, targets: NDArray) -> None:
        self.inputs, self.metadata, self.targets = inputs, metadata, targets

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, index: int | Draw) -> _Sample:
        """Only a draw, which has a seed, is augmented."""
        row, seed = index if isinstance(index, tuple) else (index, None)
        return self.inputs(row, seed), self.metadata[row], self.targets[row]


def collate(samples: Sequence[_Sample]) -> Batch:
    inputs, metadata, targets = (torch.from_numpy(np.stack(column)) for column in zip(*samples, strict=True))
    return inputs.movedim(-1, 1), metadata, targets  # images are channels last, without a copy
