"""All that is said of one setting: scores with intervals, calibration, operating points and subgroups.

A table is a list of rows. A cell is text, a count, a number or an `Estimate`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skinlab.evaluation.bootstrap import Estimate
from skinlab.evaluation.calibration import calibration_scores, fit_temperature, with_temperature
from skinlab.evaluation.metrics import confusion_scores, macro_average, ratio
from skinlab.evaluation.predictions import Predictions, confusion_matrix
from skinlab.evaluation.scored import ScoredImages
from skinlab.evaluation.significance import auroc
from skinlab.evaluation.thresholds import AIMS, Aim

Row = dict[str, Any]
_OVERALL = "balanced_accuracy", "auroc_macro", "accuracy", "f1_macro", "mcc"
_OF_MALIGNANT = "sensitivity", "specificity", "auroc"
_OF_A_CLASS = "sensitivity", "specificity", "ppv", "f1", "auroc"
HEADLINES = *_OVERALL, *(f"malignant_{name}" for name in _OF_MALIGNANT)


def _auroc_macro(labels: NDArray, probabilities: NDArray) -> float:
    areas = np.array([auroc(labels == index, column) for index, column in enumerate(probabilities.T)])
    return float(macro_average(areas, np.ones(len(areas))))


def headline_scores(predictions: Predictions, malignant: Collection[str]) -> dict[str, float]:
    """`HEADLINES` of one run's split, without intervals."""
    labels, predicted = predictions.indices("label"), predictions.indices("predicted")
    probabilities, marks = predictions.probabilities, np.isin(predictions.classes, list(malignant))
    found: Row = confusion_scores(confusion_matrix(labels, predicted, len(marks)))
    found["auroc_macro"] = _auroc_macro(labels, probabilities)
    if 0 < marks.sum() < len(marks):
        sides = confusion_matrix(marks[labels], marks[predicted], 2)
        found["malignant_specificity"], found["malignant_sensitivity"] = ratio(sides.diagonal(), sides.sum(axis=1))
        found["malignant_auroc"] = auroc(marks[labels], probabilities[:, marks].sum(axis=1))
    return {name: float(found[name]) for name in HEADLINES if name in found}


@dataclass(frozen=True, eq=False)
class Assessment:
    images: ScoredImages
    repeats: Sequence[Sequence[Predictions]]
    """For each seed, its folds, which together score every image once. A single run is `[[predictions]]`."""

    @cached_property
    def pooled(self) -> list[Predictions]:
        """For each repeat, the scored rows in the order of `images`. `part` is the position of a row's fold."""
        pooled = []
        for folds in self.repeats:
            table = pd.concat([fold.part(self.images.split).table.assign(part=i) for i, fold in enumerate(folds)])
            pooled.append(Predictions(table.iloc[pd.Index(table["image_id"]).get_indexer(self.images.ids)]))
        return pooled

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """Repeats x images x classes."""
        return np.stack([each.probabilities for each in self.pooled])

    @cached_property
    def predicted(self) -> NDArray[np.intp]:
        return np.stack([each.indices("predicted") for each in self.pooled])

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        of_classes = [f"{rate}:{name}" for name in self.images.classes for rate in _OF_A_CLASS]
        return self.images.bootstrap.scores(self.pooled, [*_OVERALL, *of_classes])

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        """`HEADLINES`, as the mean over repeats."""
        images, found = self.images, {name: self._estimates[name] for name in _OVERALL}
        if (marks := images.is_malignant) is None:
            return found
        rates = self._rates(marks[images.labels], marks[self.predicted])
        rates["auroc"] = images.bootstrap.auroc(marks[images.labels], self.probabilities[..., marks].sum(axis=2))
        return found | {f"malignant_{name}": rates[name] for name in _OF_MALIGNANT}

    def _rates(self, is_positive: NDArray, called: NDArray) -> dict[str, Estimate]:
        """`called` is repeats x images."""
        shares = self.images.bootstrap.shares((called == is_positive).mean(axis=0), is_positive.astype(int), 2)
        return {"sensitivity": shares[1], "specificity": shares[0]}

    def per_class(self) -> list[Row]:
        return [
            {"class": name, **support} | {rate: self._estimates[f"{rate}:{name}"] for rate in _OF_A_CLASS}
            for name, support in self.images.class_support.items()
        ]

    @cached_property
    def of_lesions(self) -> "Assessment | None":
        """A lesion's probabilities are the mean over its images. None if no lesion has several."""
        if (lesions := self.images.lesions) is None:
            return None
        lesion_of = self.images.lesion_of
        means = (pd.DataFrame(each).groupby(lesion_of).mean().to_numpy() for each in self.probabilities)
        rows = lesions.rows[["image_id", "label"]].assign(split=lesions.split)
        return Assessment(lesions, [[Predictions.of(rows, lesions.classes, mean)] for mean in means])

    def per_lesion(self) -> list[Row]:
        if self.of_lesions is None:
            return []
        rows = []
        for unit, each in {"image": self, "lesion": self.of_lesions}.items():
            count = len(each.images.rows)
            rows.append({"unit": unit, "cases": count, **each._within(np.zeros(count, int), 1)[0]})
        return rows

    def by_subgroup(self, columns: Mapping[str, pd.Categorical]) -> list[Row]:
        """`columns` come from `images.subgroups`."""
        images, rows = self.images, []
        for column, levels in columns.items():
            codes = levels.codes.astype(int)
            for code, scores in enumerate(self._within(codes, len(levels.categories))):
                support = images.support(codes == code)
                if images.is_malignant is not None:
                    among = (codes == code) & images.is_malignant[images.labels]
                    support["malignant_lesions"] = images.support(among)["lesions"]
                rows.append({"column": column, "subgroup": levels.categories[code], **support, **scores})
        return rows

    def _within(self, codes: NDArray, levels: int) -> list[Row]:
        """The scores of each subgroup, all from a few products with the bootstrap's weights."""
        images, labels, size = self.images, self.images.labels, len(self.images.classes)
        shares, is_right = images.bootstrap.shares, (self.predicted == labels).mean(axis=0)
        accuracies, recalls = shares(is_right, codes, levels), shares(is_right, codes * size + labels, levels * size)
        rows = [
            {
                "balanced_accuracy": Estimate.mean(recalls[code * size : (code + 1) * size]),
                "accuracy": accuracies[code],
                "auroc_macro": np.mean(
                    [_auroc_macro(labels[codes == code], p[codes == code]) for p in self.probabilities]
                ),
            }
            for code in range(levels)
        ]
        if (marks := images.is_malignant) is not None:
            sides = shares((marks[self.predicted] == marks[labels]).mean(axis=0), codes * 2 + marks[labels], levels * 2)
            for row, benign, malignant in zip(rows, sides[::2], sides[1::2], strict=True):
                row |= {"malignant_sensitivity": malignant, "malignant_specificity": benign}
        return rows

    @cached_property
    def _validation(self) -> list[list[tuple[NDArray, NDArray]]]:
        """Each fold's labels and probabilities. Empty unless all have validation images besides the scored ones."""
        parts = [[fold.part("val") for fold in folds] for folds in self.repeats]
        if self.images.split == "val" or not all(map(all, parts)):
            return []
        return [[(part.indices("label"), part.probabilities) for part in folds] for folds in parts]

    def _by_image(self, by_fold: Sequence[Sequence[float]]) -> NDArray:
        """Repeats x images: each image gets what was fitted on the validation part of its own fold."""
        return np.stack([np.take(values, run.table["part"]) for values, run in zip(by_fold, self.pooled, strict=True)])

    @cached_property
    def temperatures(self) -> NDArray | None:
        fitted = [[fit_temperature(*fold) for fold in folds] for folds in self._validation]
        return self._by_image(fitted) if fitted else None

    @cached_property
    def calibrated(self) -> NDArray | None:
        """`probabilities` after temperature scaling. None without a validation split."""
        return None if self.temperatures is None else with_temperature(self.probabilities, self.temperatures[..., None])

    def calibration(self) -> list[Row]:
        stages = [("as trained", 1.0, self.probabilities)]
        if self.temperatures is not None and self.calibrated is not None:
            stages.append(("temperature scaled", self.temperatures.mean(), self.calibrated))
        rows = []
        for stage, temperature, repeats in stages:
            each = [calibration_scores(self.images.labels, probabilities) for probabilities in repeats]
            means = {name: np.mean([scores[name] for scores in each]) for name in each[0]}
            rows.append({"probabilities": stage, "temperature": temperature, **means})
        return rows

    def operating_points(self, aims: Iterable[Aim] = AIMS) -> list[Row]:
        if not self._validation:
            return []
        rows = []
        for aim in aims:
            for target, marks in self.images.targets.items():
                fitted = [
                    [aim.threshold(marks[labels], given[:, marks].sum(axis=1)) for labels, given in folds]
                    for folds in self._validation
                ]
                thresholds = self._by_image(fitted)
                if not np.isnan(thresholds).any():
                    called = self.probabilities[..., marks].sum(axis=2) >= thresholds
                    rows.append(
                        {"target": target, "aim": f"{aim.rate} {aim.at_least:g}", "threshold": thresholds.mean()}
                        | self._rates(marks[self.images.labels], called)
                    )
        return sorted(rows, key=lambda row: row["target"])
