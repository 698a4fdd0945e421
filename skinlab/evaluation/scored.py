"""The held-out images that one or more models are scored on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skinlab.data.groups import lesion_numbers
from skinlab.errors import some
from skinlab.evaluation.bootstrap import Bootstrap
from skinlab.evaluation.subgroups import subgroups

FEWEST_LESIONS = 20
"""With fewer, the 95% interval of a sensitivity of 0.8 is wider than 0.35."""
_MOST_TARGETS = 10


@dataclass(frozen=True, eq=False)
class ScoredImages:
    rows: pd.DataFrame
    """Cohort rows: `image_id`, `label` and `group`, and any other columns."""
    classes: list[str]
    malignant: frozenset[str] = frozenset()
    split: str = "test"

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.rows["image_id"])

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        return pd.Index(self.classes).get_indexer(self.rows["label"])

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.rows)

    @cached_property
    def is_malignant(self) -> NDArray[np.bool_] | None:
        """For each class. None unless both sides exist."""
        marks = np.isin(self.classes, list(self.malignant))
        return marks if 0 < marks.sum() < len(marks) else None

    @cached_property
    def targets(self) -> dict[str, NDArray[np.bool_]]:
        """The yes-or-no questions for thresholds and DeLong's test, each with the classes that mean yes."""
        classes = np.array(self.classes)
        if self.is_malignant is None:
            rarest = np.bincount(self.labels, minlength=len(classes)).argsort(kind="stable")
            chosen = sorted(rarest[: 1 if len(classes) == 2 else _MOST_TARGETS])
            return {self.classes[index]: classes == classes[index] for index in chosen}
        one_of_several = "melanoma" in self.classes and self.is_malignant.sum() > 1
        return {"malignant": self.is_malignant} | ({"melanoma": classes == "melanoma"} if one_of_several else {})

    @cached_property
    def lesion_of(self) -> NDArray[np.intp]:
        return lesion_numbers(self.rows)

    @cached_property
    def lesions(self) -> Self | None:
        """A row per lesion, in the order of their numbers. None if no lesion has several images."""
        first = np.unique(self.lesion_of, return_index=True)[1]
        return replace(self, rows=self.rows.iloc[first]) if len(first) < len(self.rows) else None

    def support(self, among: NDArray) -> dict[str, int]:
        return {"images": int(among.sum()), "lesions": len(np.unique(self.lesion_of[among]))}

    @cached_property
    def class_support(self) -> dict[str, dict[str, int]]:
        return {name: self.support(self.labels == index) for index, name in enumerate(self.classes)}

    def subgroups(self, columns: Iterable[str]) -> dict[str, pd.Categorical]:
        """Of those columns that tell the images apart."""
        found = {name: subgroups(self.rows[name]) for name in columns if name in self.rows}
        return {name: levels for name, levels in found.items() if len(levels.categories) > 1}

    def too_few(self, at_least: int = 0) -> str:
        """A sentence on the classes that have too few lesions for a claim, though `at_least` so many, or nothing."""
        counts = sorted((support["lesions"], name) for name, support in self.class_support.items())
        few = [f"{name} ({count})" for count, name in counts if at_least <= count < FEWEST_LESIONS]
        return f"Fewer than {FEWEST_LESIONS} scored lesions are too few for a claim: {some(few, 12)}." if few else ""
