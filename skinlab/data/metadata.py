"""Age, sex and site as a model's input. A missing value never looks like a real one."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import field_validator

from skinlab.data.vocabulary import PAPER_SITES, SEXES, SITES
from skinlab.settings import Settings


class MetadataEncoding(Settings):
    """Fixed in advance, so that nothing is fitted on held-out rows and a run's config describes it in full."""

    @abstractmethod
    def features(self, table: pd.DataFrame) -> dict[str, pd.Series]: ...

    def __call__(self, table: pd.DataFrame) -> NDArray[np.float32]:
        return np.stack([values.to_numpy(np.float32) for values in self.features(table).values()], axis=1)


def _one_hot(table: pd.DataFrame, column: str, values: Sequence[str]) -> dict[str, pd.Series]:
    return {f"{column}={value or 'missing'}": table[column] == value for value in values}


class OneHotMetadata(MetadataEncoding):
    """The papers' encoding. A missing value, and a torso without a side, are all zeros."""

    age_groups: list[float]
    """The age at which each group starts. The last has no end."""

    @field_validator("age_groups")
    @classmethod
    def _rising_from_zero(cls, starts: list[float]) -> list[float]:
        if starts[:1] != [0] or starts != sorted(set(starts)):
            raise ValueError("the ages must rise from 0")
        return starts

    def features(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        ages = {
            f"age from {start:g}": table["age"].between(start, end, inclusive="left")
            for start, end in pairwise([*self.age_groups, np.inf])
        }
        return _one_hot(table, "sex", SEXES) | _one_hot(table, "site", PAPER_SITES) | ages


class SmoothMetadata(MetadataEncoding):
    """The default: age as a number without a cap, and a flag for each missing field."""

    def features(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        age = {"age": ((table["age"] - 50) / 20).fillna(0), "age=missing": table["age"].isna()}
        return _one_hot(table, "sex", [*SEXES, ""]) | _one_hot(table, "site", [*SITES, ""]) | age
