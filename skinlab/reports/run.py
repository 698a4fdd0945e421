"""A run's `report.html`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cv2
import pandas as pd
import yaml
from matplotlib.figure import Figure

from skinlab.data import Cohort
from skinlab.data.cohort import METADATA
from skinlab.evaluation import Predictions
from skinlab.evaluation.assessment import Assessment
from skinlab.evaluation.calibration import reliability
from skinlab.evaluation.priors import Prior
from skinlab.evaluation.scored import ScoredImages
from skinlab.preprocessing import Preprocessing
from skinlab.preprocessing.pixels import Rgb
from skinlab.reports import plots
from skinlab.reports.findings import readable, subgroup_tables
from skinlab.reports.pages import write_page
from skinlab.reports.tables import SPLIT_NAMES, class_table, cohort_table, headline_table, scope
from skinlab.runs import Run

HeatMaps = Callable[[pd.DataFrame], Sequence[Rgb | None]]
"""From cohort rows with a `predicted` column, a picture for each of what led to that class."""
_MOST_MISTAKES = 24
_EXAMPLES, _EXAMPLES_TRIED = 6, 24


def write_run_report(
    run: Run, metrics: Mapping[str, Any], preprocessing: Preprocessing, heat_maps: HeatMaps | None = None
) -> None:
    split = "test" if metrics["test"] else "val"
    scores, predictions, cohort = metrics[split], run.predictions.part(split), run.cohort
    sides = predictions.benign_malignant(cohort.malignant)
    images = ScoredImages(cohort.part(split), predictions.classes, cohort.malignant, split)
    assessment = Assessment(images, [[run.predictions]])
    mistakes = _mistakes(predictions, sides, images)
    shown = mistakes.drop_duplicates("lesion_number").head(_MOST_MISTAKES)
    maps = heat_maps(shown) if heat_maps and len(shown) else [None] * len(shown)
    write_page(
        run.report_file,
        "run.html",
        title=run.folder.name,
        cohort=cohort,
        scope=scope(cohort),
        prior=Prior(**run.config["prior"]).describe(predictions.classes) if "prior" in run.config else "",
        split=SPLIT_NAMES[split],
        epoch=metrics["epoch"],
        scores=scores,
        estimates=assessment.scores,
        sides=readable([{key: value for key, value in assessment.scores.items() if key.startswith("malignant_")}]),
        groups=images.rows["group"].nunique(),
        too_few=images.too_few(),
        per_class=readable(assessment.per_class()),
        operating_points=readable(assessment.operating_points()),
        calibration=readable(assessment.calibration()),
        reliability=_reliability(assessment),
        per_lesion=readable(assessment.per_lesion()),
        subgroups=subgroup_tables(assessment.by_subgroup(images.subgroups([*METADATA, *cohort.extra]))),
        headlines=headline_table(metrics),
        curves={
            member.folder.name: plots.learning_curves(member.history, member.metrics["epoch"]) for member in run.members
        }
        or {"": plots.learning_curves(run.history, metrics["epoch"])},
        by_class=_section(predictions, scores, predictions.classes),
        by_side=sides and _section(sides, scores["benign_malignant"], ["malignant"]),
        mistakes=list(zip(shown.to_dict("records"), maps, strict=True)),
        mistake_count=len(mistakes),
        steps=list(preprocessing.steps),
        examples=preprocessing_examples(cohort, preprocessing),
        counts=cohort_table(cohort),
        config=yaml.safe_dump(run.config, sort_keys=False, allow_unicode=True),
    )


def _section(predictions: Predictions, scores: Mapping[str, Any], positives: list[str]) -> dict[str, Any]:
    figures = {}
    if len(predictions.classes) <= plots.MOST_CLASSES_DRAWN:
        figures = {
            "Confusion matrix, shaded by the share of the true class": plots.confusion_matrix(predictions),
            "ROC, one class against the rest": plots.roc_curves({name: (predictions, name) for name in positives}),
        }
    return {"table": class_table(scores), "figures": figures}


def _reliability(assessment: Assessment) -> Figure:
    stages = {"as trained": assessment.probabilities, "temperature scaled": assessment.calibrated}
    labels = assessment.images.labels
    return plots.reliability_diagram(
        {name: reliability(labels, repeats[0]) for name, repeats in stages.items() if repeats is not None}
    )


def _mistakes(predictions: Predictions, sides: Predictions | None, images: ScoredImages) -> pd.DataFrame:
    """Malignant lesions called benign or, without sides, all mistakes. The most confident come first."""
    table = predictions.table
    if sides:
        wrong = (sides.table["label"] == "malignant") & (sides.table["predicted"] == "benign")
        confidence = sides.table["p_benign"]
    else:
        wrong, confidence = table["label"] != table["predicted"], predictions.probabilities.max(axis=1)
    rows = table[["image_id", "label", "predicted"]].assign(confidence=confidence)[wrong]
    known = images.rows.drop(columns="label").assign(lesion_number=images.lesion_of)
    return rows.merge(known, on="image_id", suffixes=("", "_given")).sort_values("confidence", ascending=False)


def preprocessing_examples(cohort: Cohort, preprocessing: Preprocessing) -> list[tuple[str, str, Rgb]]:
    """The id, path and preprocessed pixels of the training images that change most, from a sample."""
    train = cohort.part("train") if len(cohort.part("train")) else cohort.table
    sample = train.sample(min(len(train), _EXAMPLES_TRIED if preprocessing.steps else _EXAMPLES), random_state=0)
    unchanged = Preprocessing(size=preprocessing.size)
    examples = [(row.image_id, row.path, preprocessing(row.path)) for row in sample.itertuples()]
    return sorted(examples, key=lambda example: -cv2.norm(unchanged(example[1]), example[2]))[:_EXAMPLES]
