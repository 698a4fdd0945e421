"""`skinlab evaluate`: a finished run's scores on another labelled set."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from skinlab.building import build
from skinlab.data import Cohort
from skinlab.data.cohort import METADATA
from skinlab.data.labels import map_to_classes
from skinlab.errors import UserError, some
from skinlab.evaluation import Predictions, score_splits
from skinlab.files import digest, source_digest
from skinlab.inference.images import Named
from skinlab.inference.metadata import as_in_training
from skinlab.inference.model import TrainedModel
from skinlab.inference.predictor import Predictor
from skinlab.preprocessing.pixels import Rgb
from skinlab.reports import write_run_report
from skinlab.reports.terminal import show_cohort, show_scores
from skinlab.runs import Identity, Run
from skinlab.runs.folder import reading
from skinlab.runs.overlap import roles_in
from skinlab.workflows.gallery import gallery_pictures
from skinlab.workflows.jobs import Job, compose_jobs
from skinlab.workflows.overrides import key_of
from skinlab.workflows.trained import open_model, report_unreadable
from skinlab.workflows.transfer import run_with_cohort

_SETTINGS = "data", "split", "output_dir"


@dataclass(frozen=True)
class _Evaluation(Run):
    """Has the files of a run, less the weights, so that reports and comparisons read it like one."""

    trained: Run

    @property
    def members(self) -> list[Run]:
        return self.trained.members


def evaluate(
    folder: Path, overrides: Sequence[str], config_dir: Path | None, tta: bool, trust: bool, device: str
) -> None:
    job, trained = _job(overrides, config_dir), run_with_cohort(folder)
    model = open_model(folder, trust, device)
    whole = _read(job, model)
    cohort = _unseen(_test_part(job, whole) if job.typed("split") else whole, whole, trained)
    cohort, merged = _in_common_classes(cohort, model)
    if cohort.part("test").empty:
        reasons = some(cohort.dropped["reason"].unique(), 3, "; ")
        raise UserError(f"No image of {cohort.name} is left to test the run on ({reasons}). Choose other data.")
    show_cohort(cohort)
    identity = _identity(trained, cohort, tta)
    place = Path(job.config["output_dir"]).expanduser() / "evaluations"
    run = _Evaluation(Run.locate(place, f"{trained.folder.resolve().name}-on-{cohort.name}", identity).folder, trained)
    with run.writing():
        if not run.finished:
            facts = {"classes": sorted(set(merged.values())), "evaluated": str(folder.resolve()), "tta": tta}
            run.start(_config(trained, job, tta), cohort, identity, **facts)
            _score(run, model, merged, tta)
    show_scores(run)


def _job(overrides: Sequence[str], config_dir: Path | None) -> Job:
    if paths := [text for text in overrides if "=" not in text and not re.match(r"~\w", text)]:
        root = shlex.quote(f"data.root={paths[0]}")
        raise UserError(
            f"{paths[0]} is not a setting. To score on a folder of labelled images, pass data=local {root}."
        )
    keys = list(map(_setting, overrides))
    if idle := [text for text, key in zip(overrides, keys, strict=True) if key not in _SETTINGS]:
        raise UserError(f"{idle[0]} has no effect on a finished run. evaluate takes only {', '.join(_SETTINGS)}.")
    if "data" not in map(key_of, overrides):
        raise UserError("Name the labelled set, as in data=isic2017, or data=local data.root=FOLDER.")
    return compose_jobs(overrides, config_dir=config_dir)[0]


def _config(trained: Run, job: Job, tta: bool) -> dict[str, Any]:
    """The trained run's settings with this job's data, which lets `skinlab compare` tell evaluations apart."""
    with reading(trained.config_file):
        config = {key: trained.config.get(key) for key in job.config} | {key: job.config[key] for key in _SETTINGS}
        typed = [text for text in trained.config["overrides"] if _setting(text) not in _SETTINGS]
        choices = trained.config["choices"] | {key: job.choices[key] for key in ("data", "split")}
    return config | {"choices": choices | {"tta": str(tta).lower()}, "overrides": [*typed, *job.overrides]}


def _setting(override: str) -> str:
    return key_of(override).partition(".")[0]


def _identity(trained: Run, cohort: Cohort, tta: bool) -> Identity:
    weights = [digest(member.weights_file.read_bytes()) for member in trained.members or [trained]]
    with reading(trained.config_file):
        training_code = trained.config["identity"]["code"]
    evaluating_code = source_digest(Path(__file__).parents[1])
    return Identity(
        config=digest([trained.config_file.read_text(encoding="utf-8"), weights, tta, evaluating_code]),
        cohort=digest([cohort.saved_columns.drop(columns="path").to_csv(index=False), sorted(cohort.malignant)]),
        code=training_code,
    )


def _read(job: Job, model: TrainedModel) -> Cohort:
    data, further = job.config["data"], [field for field in model.fields if field not in METADATA]
    if further and "inputs" in data:
        data = data | {"inputs": further}
    cohort = build(data, "data").read()
    if absent := [name for name in further if name not in cohort.table]:
        raise UserError(f"The model needs {some(absent)}, which {cohort.name} lacks. Choose data that has it.")
    empty = [name for name in model.fields if not cohort.table[name].dropna().ne("").any()]
    if empty:
        cohort = cohort.noting(f"The model uses {', '.join(empty)}, which is missing for every image here.")
    return cohort


def _test_part(job: Job, whole: Cohort) -> Cohort:
    split = replace(build(job.config["split"], "split")(whole), notes=whole.notes)  # its own are about training
    return split.without(split.table["split"] != "test", "not in the test split")


def _unseen(cohort: Cohort, whole: Cohort, trained: Run) -> Cohort:
    """The run's validation images chose its epoch, so they are scored apart from the test images."""
    roles = roles_in(trained, cohort)
    if cohort is not whole:  # the images that link a patient to the run may lie outside the test part
        by_id = roles_in(trained, whole).set_axis(whole.table["image_id"])
        linked = cohort.table["image_id"].map(by_id).fillna("")
        roles = roles.mask((roles == "") | (linked == "train"), linked)
    cohort = cohort.with_columns(split=roles.replace("", "test"))
    cohort = cohort.without(roles == "train", "the run trained on it or on its group")
    if (roles == "").all():
        return cohort.noting("The run learned from none of these images, judged by content or by ISIC id.")
    return cohort.noting(
        f"The run trained on {(roles == 'train').sum():,} of these images or their groups, which are left out, and "
        f"was validated on {(roles == 'val').sum():,}, which are scored apart."
    )


def _in_common_classes(cohort: Cohort, model: TrainedModel) -> tuple[Cohort, dict[str, str]]:
    """Each side gives way to the other's wider classes. Also returns what each of the model's classes counts as."""
    own = model.recipe.classes
    wider = [label for label in cohort.classes if not map_to_classes(label, own)]
    merged = {name: map_to_classes(name, wider) or name for name in own}
    labels = {label: map_to_classes(label, sorted(set(merged.values()))) for label in cohort.classes}
    if not any(labels.values()) or len(set(merged.values())) < 2:
        raise UserError(
            f"The labels of {cohort.name} ({some(labels, 12)}) do not match the model's classes ({some(own, 12)}). "
            "Say what they mean with +data.synonyms.label.WORD=CLASS."
        )
    renamed = {label: name for label, name in labels.items() if name not in (label, None)}
    notes = [f"The label {label} counts as {name}." for label, name in renamed.items()]
    for label in wider:
        parts = [name for name in own if merged[name] == label]
        if parts:
            notes.append(f"The model's {', '.join(parts)} count(s) as {label}, by adding the probabilities.")
        elif not labels[label]:
            notes.append(f"The label {label} has no counterpart in the model, so its images are left out.")
    if unmatched := sorted(set(merged.values()) - set(labels.values())):
        notes.append(f"These classes have no counterpart here, and are always a wrong answer: {', '.join(unmatched)}.")
    malignant = {*model.recipe.malignant, *(cohort.malignant & set(wider))} & set(merged.values())
    cohort = cohort.without(cohort.table["label"].map(labels).isna(), "the model has no such class")
    cohort = cohort.with_columns(label=cohort.table["label"].map(labels))
    return replace(cohort, malignant=frozenset(malignant)).noting(*notes), merged


def _score(run: _Evaluation, model: TrainedModel, merged: dict[str, str], tta: bool) -> None:
    rows = as_in_training(run.cohort.table, [model])
    images = [Named(*row) for row in zip(rows["image_id"], rows["path"], strict=True)]
    table, unreadable = Predictor([model]).predict_readable(images, rows, tta)
    report_unreadable(unreadable, len(images))
    summed = table[[f"p_{name}" for name in merged]].T.groupby(list(merged.values())).sum().T
    run.write_predictions(Predictions.of(rows, list(summed), summed.to_numpy()))
    run.write_history(run.trained.history.to_dict("records"))
    counts = run.trained.cohort.part("train")["label"].map(merged).value_counts().to_dict()
    scores = score_splits(run.predictions, counts, run.cohort.malignant)
    metrics = {**scores, "grouped_by": run.cohort.grouped_by, "epoch": run.trained.metrics["epoch"]}
    answers = dict(zip(table["image_id"], table["predicted"], strict=True))

    def pictures(shown: pd.DataFrame) -> list[Rgb | None]:
        rows = as_in_training(shown, [model]).assign(predicted=shown["image_id"].map(answers))
        return gallery_pictures(lambda: model, rows)

    write_run_report(run, metrics, model.preprocessing, pictures)
    run.finish(metrics)
