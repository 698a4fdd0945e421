"""Age, sex, site and other listed columns as a model's input. A missing value never looks like a real one."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import PositiveFloat, field_validator

from skinlab.data.cohort import Cohort
from skinlab.data.vocabulary import PAPER_SITES, SEXES, SITES
from skinlab.settings import Settings


class Scale(Settings):
    centre: float
    spread: PositiveFloat


class MetadataEncoding(Settings):
    """Age, sex and site have a fixed encoding. That of the cohort's other `inputs` is fitted on training rows."""

    numbers: dict[str, Scale] = {}
    categories: dict[str, list[str]] = {}
    """The values that training saw. Any other is all zeros."""

    @abstractmethod
    def patient_features(self, table: pd.DataFrame) -> dict[str, pd.Series]: ...

    def fitted(self, cohort: Cohort) -> Self:
        train = cohort.part("train")[list(cohort.inputs)]
        numbers = train.select_dtypes("number")
        # The deviation of a constant column is a rounding error, not always 0.
        centres, spreads = numbers.mean().fillna(0), numbers.std().where(numbers.nunique() > 1, 1)
        return self.model_copy(
            update={
                "numbers": {name: Scale(centre=centres[name], spread=spreads[name]) for name in numbers},
                "categories": {name: sorted({*train[name], ""}) for name in train if name not in numbers},
            }
        )

    def features(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        features = self.patient_features(table)
        for column, scale in self.numbers.items():
            features |= _scaled(table, column, scale)
        for column, values in self.categories.items():
            features |= _one_hot(table, column, values)
        return features

    def __call__(self, table: pd.DataFrame) -> NDArray[np.float32]:
        return np.stack([values.to_numpy(np.float32) for values in self.features(table).values()], axis=1)


def _one_hot(table: pd.DataFrame, column: str, values: Sequence[str]) -> dict[str, pd.Series]:
    return {f"{column}={value}" if value else f"{column} missing": table[column] == value for value in values}


def _scaled(table: pd.DataFrame, column: str, scale: Scale) -> dict[str, pd.Series]:
    values = table[column]
    return {column: ((values - scale.centre) / scale.spread).fillna(0), f"{column} missing": values.isna()}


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

    def patient_features(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        ages = {
            f"age from {start:g}": table["age"].between(start, end, inclusive="left")
            for start, end in pairwise([*self.age_groups, np.inf])
        }
        return _one_hot(table, "sex", SEXES) | _one_hot(table, "site", PAPER_SITES) | ages


class SmoothMetadata(MetadataEncoding):
    """The default: age as a number without a cap, and a flag for each missing field."""

    def patient_features(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        age = _scaled(table, "age", Scale(centre=50, spread=20))
        return _one_hot(table, "sex", [*SEXES, ""]) | _one_hot(table, "site", [*SITES, ""]) | age
