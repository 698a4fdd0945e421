"""Which training images an epoch draws."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Sampler

Draw = tuple[int, int]
"""A row, and the seed of its augmentation."""


class EpochSampler(Sampler[Draw]):
    """The draws depend on the seed and the epoch alone, so workers and resuming cannot change them."""

    def __init__(self, targets: NDArray[np.integer], seed: int, balanced: bool) -> None:
        self.targets, self.seed, self.balanced = targets, seed, balanced
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.targets)

    def __iter__(self) -> Iterator[Draw]:
        random = np.random.default_rng([self.seed, self.epoch])
        rows = np.arange(len(self))
        if self.balanced:
            classes = [random.permutation(rows[self.targets == target]) for target in np.unique(self.targets)]
            # Cycling through each class repeats no image before all of the others were drawn.
            rows = np.concatenate([np.resize(members, -(-len(self) // len(classes))) for members in classes])
        rows = random.permutation(rows)[: len(self)]
        return zip(rows.tolist(), random.integers(2**63, size=len(self)).tolist(), strict=True)

    def class_counts(self, classes: int) -> list[float]:
        """Images of each class in an epoch."""
        counts = np.bincount(self.targets, minlength=classes)
        return ((counts > 0) * len(self) / np.count_nonzero(counts) if self.balanced else counts).tolist()
