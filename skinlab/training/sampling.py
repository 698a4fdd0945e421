"""Which training images an epoch draws."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Sampler

Sampling = Literal["shuffle", "balanced", "lesions"]
Draw = tuple[int, int]
"""A row, and the seed of its augmentation."""


class EpochSampler(Sampler[Draw]):
    """The draws depend on the seed and the epoch alone, so workers and resuming cannot change them."""

    def __init__(
        self, targets: NDArray[np.integer], seed: int, sampling: Sampling = "shuffle", lesions: NDArray | None = None
    ) -> None:
        """`lesions` numbers each row's lesion. Without it, each row is a lesion."""
        self.targets, self.seed, self.sampling = targets, seed, sampling
        self.lesions = np.arange(len(targets)) if lesions is None else lesions
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.targets)

    def __iter__(self) -> Iterator[Draw]:
        random = np.random.default_rng([self.seed, self.epoch])
        rows = np.arange(len(self))
        if self.sampling == "balanced":
            classes = [random.permutation(rows[self.targets == target]) for target in np.unique(self.targets)]
            # Cycling through each class repeats no image before all of the others were drawn.
            rows = np.concatenate([np.resize(members, -(-len(self) // len(classes))) for members in classes])
        if self.sampling == "lesions":
            # Evenly spaced picks draw each image within one of its expected count.
            rows = random.permutation(rows)
            ends = np.cumsum(self._expected_draws()[rows])
            rows = rows[np.searchsorted(ends[:-1], np.arange(len(self)) + random.random())]
        rows = random.permutation(rows)[: len(self)]
        return zip(rows.tolist(), random.integers(2**63, size=len(self)).tolist(), strict=True)

    def _expected_draws(self) -> NDArray:
        """Of each image. A lesion counts once, and a class is drawn by the square root of its lesions."""
        weights = np.ones(len(self))
        if self.sampling == "lesions":
            weights /= np.bincount(self.lesions)[self.lesions]
        evening_out = {"shuffle": 0, "lesions": 0.5, "balanced": 1}[self.sampling]
        weights /= np.bincount(self.targets, weights)[self.targets] ** evening_out
        return weights * len(self) / weights.sum()

    def class_counts(self, classes: int) -> list[float]:
        """Images of each class in an epoch."""
        return np.bincount(self.targets, self._expected_draws(), minlength=classes).tolist()
