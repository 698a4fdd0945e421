"""A table of probabilities."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skinlab.data.tables import read_csv, write_csv

_TEXT_COLUMNS = "image_id", "split", "label", "predicted"


def confusion_matrix(labels: NDArray, predicted: NDArray, classes: int) -> NDArray[np.int64]:
    """True classes in rows, predicted ones in columns."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


@dataclass(frozen=True, eq=False)
class Predictions:
    """`image_id, split, label, predicted`, and `p_<class>` for each class."""

    table: pd.DataFrame

    @classmethod
    def of(cls, rows: pd.DataFrame, classes: Sequence[str], probabilities: NDArray) -> Self:
        columns = {f"p_{name}": probabilities[:, index] for index, name in enumerate(classes)}
        predicted = np.array(classes)[probabilities.argmax(axis=1)]
        return cls(rows[["image_id", "split", "label"]].reset_index(drop=True).assign(predicted=predicted, **columns))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(read_csv(path, _TEXT_COLUMNS))

    def write(self, path: Path) -> None:
        write_csv(self.table, path)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def classes(self) -> list[str]:
        return [name[2:] for name in self.table if name.startswith("p_")]

    @property
    def probabilities(self) -> NDArray[np.float64]:
        return self.table[[f"p_{name}" for name in self.classes]].to_numpy(float)

    def indices(self, column: str) -> NDArray[np.intp]:
        """`label` or `predicted`, as positions in `classes`."""
        return pd.Index(self.classes).get_indexer(self.table[column])

    def part(self, split: str) -> Self:
        return type(self)(self.table[self.table["split"] == split])

    def confusion(self) -> NDArray[np.int64]:
        return confusion_matrix(self.indices("label"), self.indices("predicted"), len(self.classes))

    def benign_malignant(self, malignant: Collection[str]) -> Self | None:
        """As in the papers, the decision is the side of the predicted class. None unless both sides exist."""
        is_malignant = np.isin(self.classes, list(malignant))
        if is_malignant.all() or not is_malignant.any():
            return None
        side = np.where(is_malignant, "malignant", "benign")
        return type(self)(
            self.table[["image_id", "split"]].assign(
                label=side[self.indices("label")],
                predicted=side[self.indices("predicted")],
                p_benign=self.probabilities[:, ~is_malignant].sum(axis=1),
                p_malignant=self.probabilities[:, is_malignant].sum(axis=1),
            )
        )
