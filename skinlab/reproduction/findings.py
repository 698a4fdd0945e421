"""A grid's scores and the paper's claims, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from skinlab.data import Cohort
from skinlab.data.groups import crossing
from skinlab.evaluation import Predictions
from skinlab.evaluation.bootstrap import Bootstrap, Estimate
from skinlab.evaluation.significance import mcnemar
from skinlab.preprocessing import Preprocessing
from skinlab.reports.tables import RATE_NAMES
from skinlab.reproduction.paper import Paper, Protocol, Scale
from skinlab.runs import Run

CLAIM_METRICS = "accuracy", "balanced_accuracy"
_MISSED, _OF_LABELS = "malignant_called_benign", "auroc_of_labels"


@dataclass(frozen=True)
class Cell:
    runs: Sequence[Run]
    """One for each repeat."""
    networks: str
    preprocessing: Preprocessing

    def predictions(self, split: str = "test") -> list[Predictions]:
        return [run.predictions.part(split) for run in self.runs]


@dataclass(frozen=True, eq=False)
class Findings:
    """Of one protocol."""

    paper: Paper
    asked_scale: Scale
    protocol: Protocol
    cohort: Cohort
    cells: dict[str, Cell]
    changed_settings: list[str]
    class_weights: list[float]

    @property
    def departures(self) -> list[str]:
        sizes = (len(self.cohort.table), len(self.cohort.classes)), (self.paper.images, self.paper.classes)
        ours, theirs = (f"{images:,} images in {classes} classes" for images, classes in sizes)
        data = [f"The data is {ours} from {self.cohort.name}, instead of {theirs}."] if ours != theirs else []
        return data + self.changed_settings

    @property
    def scale(self) -> str:
        """Only the paper's own settings and data are called `full`."""
        return "modified" if self.asked_scale == "full" and self.departures else self.asked_scale

    @property
    def leaked_share(self) -> float:
        """Of the test images, those whose patient, lesion or file is also in another split."""
        table = self.cohort.table
        return float(crossing(table["group"], table["split"])[table["split"] == "test"].mean())

    @property
    def knows_lesions(self) -> bool:
        return bool(self.cohort.table[["patient", "lesion"]].ne("").any(axis=None))

    @property
    def majority_accuracy(self) -> float:
        return next(iter(self.cells.values())).runs[0].metrics["test"]["majority_accuracy"]

    @property
    def metrics(self) -> list[str]:
        """A rate is given as both averages. The balanced accuracy is the macro sensitivity."""
        names = ["accuracy", "balanced_accuracy", *self.paper.metrics]
        both = ([f"{name}_micro", f"{name}_macro"] if name in RATE_NAMES else [name] for name in names)
        return list(dict.fromkeys(name for pair in both for name in pair))

    @cached_property
    def estimates(self) -> dict[str, dict[str, dict[str, Estimate]]]:
        """By split, cell and metric. A split's cells share their resamples, so differences are paired."""
        rows = {split: self.cohort.part(split) for split in ("test", "val")}
        bootstraps = {split: Bootstrap(part) for split, part in rows.items() if len(part)}
        return {
            split: {name: self._estimated(bootstrap, cell.predictions(split)) for name, cell in self.cells.items()}
            for split, bootstrap in bootstraps.items()
        }

    def _estimated(self, bootstrap: Bootstrap, repeats: list[Predictions]) -> dict[str, Estimate]:
        names = {*self.metrics, "sensitivity_micro", "specificity_micro"} - {_MISSED, _OF_LABELS}
        found = bootstrap.scores(repeats, names)
        # Hard labels give a ROC curve with one corner.
        across, up = found["specificity_micro"], found["sensitivity_micro"]
        found[_OF_LABELS] = replace(Estimate.mean([across, up]), groups=up.groups)
        if sides := [side for repeat in repeats if (side := repeat.benign_malignant(self.cohort.malignant))]:
            found[_MISSED] = bootstrap.scores(sides, ["fnr:malignant"])["fnr:malignant"]
        return {name: found[name] for name in self.metrics if name in found}

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per cell and metric."""
        rows = [
            {
                "cell": cell,
                "networks": self.cells[cell].networks,
                "metric": metric_on(split, name),
                "published": self.published(cell, metric_on(split, name)),
                **_with_interval(estimate),
            }
            for split, cells in self.estimates.items()
            for cell, estimates in cells.items()
            for name, estimate in estimates.items()
        ]
        return self._described(rows)

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A row per comparison and metric, on the test split. McNemar's test is of the first repeat."""
        rows, test = [], self.estimates["test"]
        for claim, cell, baseline in self.paper.comparisons():
            if baseline not in test:  # the user chose fewer members
                continue
            tables = (self.cells[name].predictions()[0].table for name in (cell, baseline))
            counts = mcnemar(*(table["label"] == table["predicted"] for table in tables))._asdict()
            for metric in CLAIM_METRICS:
                gain = test[cell][metric] - test[baseline][metric]
                rows.append(
                    {"claim": claim, "cell": cell, "baseline": baseline, "metric": metric}
                    | {"published": self.published(cell, metric) - self.published(baseline, metric)}
                    | _with_interval(gain)
                    | {"verdict": "holds" if gain.low > 0 else "reversed" if gain.high < 0 else "inconclusive"}
                    | {f"mcnemar_{name}": value for name, value in counts.items() if metric == "accuracy"}
                )
        return self._described(rows)

    def published(self, cell: str, metric: str) -> float:
        return self.paper.published.get(cell, {}).get(metric, np.nan)

    def _described(self, rows: list[dict]) -> pd.DataFrame:
        about = {"paper": self.paper.name, "scale": self.scale, "protocol": self.protocol, "data": self.cohort.name}
        return pd.DataFrame([about | row for row in rows])


def metric_on(split: str, metric: str) -> str:
    """Its name in `scores`."""
    return metric if split == "test" else f"{split}_{metric}"


def _with_interval(estimate: Estimate) -> dict[str, float]:
    return {"ours": estimate.value, "ci_low": estimate.low, "ci_high": estimate.high}
