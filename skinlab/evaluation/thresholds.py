"""Operating points. A case is called positive when its probability is at or above the threshold."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Aim(NamedTuple):
    rate: Literal["specificity", "sensitivity"]
    at_least: float

    def threshold(self, is_positive: NDArray, probability: NDArray) -> float:
        """The one that meets the aim on these cases, and leaves the other rate highest. NaN without such cases."""
        cases = np.sort(probability[is_positive if self.rate == "sensitivity" else ~is_positive])
        if not len(cases):
            return np.nan
        needed = max(1, math.ceil(round(self.at_least * len(cases), 9)))
        return float(cases[-needed] if self.rate == "sensitivity" else np.nextafter(cases[needed - 1], np.inf))


AIMS = Aim("specificity", 0.95), Aim("sensitivity", 0.95)
