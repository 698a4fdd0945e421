"""Makes one run out of finished member runs."""

import shutil
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from skinlab.evaluation import Predictions
from skinlab.evaluation.priors import Prior
from skinlab.files import replacing
from skinlab.runs import Run
from skinlab.workflows.assembly import ensemble_for
from skinlab.workflows.planning import Plan


def combine(plan: Plan, members: Sequence[Run]) -> None:
    """Writes all but the scores and the report. All members share the test images, and one fold's the validation."""
    run, asked, cohort = plan.run, ensemble_for(plan.config), plan.cohort
    predictions = [member.predictions for member in members]
    own_fold = predictions[: len(plan.config.fusion["members"])]
    folds, of_own_fold = len(predictions) // len(own_fold), asked.fitted(own_fold)
    ensemble = of_own_fold.model_copy(update={"weights": of_own_fold.weights and of_own_fold.weights * folds})
    if folds > 1:
        cohort = cohort.noting(
            f"The members of all {folds} folds predict the test images. Only one fold's members predict its "
            "validation images, because the others trained on them."
        )
    if asked.method == "search":
        cohort = cohort.noting(
            f"The weights {np.round(of_own_fold.weights or [], 2).tolist()} were searched on the validation split, "
            "so its scores are optimistic."
        )
    folders = [f"members/{index}-{member.folder.name}" for index, member in enumerate(members)]
    for member, folder in zip(members, folders, strict=True):
        shutil.copytree(member.folder, run.folder / folder, dirs_exist_ok=True)
    config: dict[str, Any] = plan.job.config | {key: members[0].config[key] for key in ("cache_size", "metadata")}
    shares = ([member.config["prior"][kind] for member in members] for kind in ("assumed", "training"))
    prior = Prior.of(*(np.mean(each, axis=0) for each in shares))
    facts = {"members": folders, "ensemble": ensemble.model_dump(), "prior": prior.model_dump(), **plan.record}
    run.start(config, cohort, plan.identity, metadata_features=members[0].config["metadata_features"], **facts)

    weights = np.array(ensemble.weights or [1.0] * len(members))
    with replacing(run.weights_file) as scratch:
        scratch.write_bytes(safetensors.numpy.save({"member_weights": weights / weights.sum()}))
    history = pd.concat([member.history.assign(member=index) for index, member in enumerate(members)])
    run.write_history(history.to_dict("records"))
    validation = of_own_fold([member.part("val").probabilities for member in own_fold])
    test = ensemble([member.part("test").probabilities for member in predictions])
    run.write_predictions(Predictions.of(predictions[0].table, cohort.classes, np.vstack([validation, test])))
