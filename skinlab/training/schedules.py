"""Learning-rate schedules. They hold no state, so a resumed run follows the same curve."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar

from pydantic import Field, NonNegativeInt

from skinlab.settings import Settings, Share


class Schedule(Settings):
    needs_validation: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, progress: float, losses: Sequence[float]) -> float:
        """The factor on the rate, from the share of training done and each finished epoch's loss."""


class Constant(Schedule):
    def __call__(self, progress: float, losses: Sequence[float]) -> float:
        return 1.0


class Cosine(Schedule):
    warmup: Share = 0.1

    def __call__(self, progress: float, losses: Sequence[float]) -> float:
        if progress < self.warmup:
            return progress / self.warmup
        return (1 + math.cos(math.pi * (progress - self.warmup) / (1 - self.warmup))) / 2


class Plateau(Schedule):
    """Lowers the rate once the validation loss has not fallen for more than `patience` epochs."""

    needs_validation: ClassVar[bool] = True
    factor: Annotated[float, Field(gt=0, lt=1)] = 0.3
    patience: NonNegativeInt = 2

    def __call__(self, progress: float, losses: Sequence[float]) -> float:
        scale, best, stalled = 1.0, math.inf, 0
        for loss in losses:
            best, stalled = (loss, 0) if loss < best else (best, stalled + 1)
            if stalled > self.patience:
                scale, stalled = scale * self.factor, 0
        return scale
