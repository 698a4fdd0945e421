"""Makes one run out of finished member runs."""

import shutil
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from skinlab.evaluation import Predictions
from skinlab.files import replacing
from skinlab.runs import Run
from skinlab.workflows.assembly import ensemble_for
from skinlab.workflows.planning import Plan


def combine(plan: Plan, members: Sequence[Run]) -> None:
    """Writes all but the scores and the report. The members share the plan's split, so none saw a scored image."""
    run, asked = plan.run, ensemble_for(plan.config)
    predictions = [member.predictions for member in members]
    ensemble = asked.fitted(predictions)
    cohort = plan.cohort
    if asked.method == "search":
        cohort = cohort.noting(
            f"The weights {np.round(ensemble.weights or [], 2).tolist()} were searched on the validation split, "
            "so its scores are optimistic."
        )
    folders = [f"members/{index}-{member.folder.name}" for index, member in enumerate(members)]
    for member, folder in zip(members, folders, strict=True):
        shutil.copytree(member.folder, run.folder / folder, dirs_exist_ok=True)
    config: dict[str, Any] = plan.job.config | {key: members[0].config[key] for key in ("cache_size", "metadata")}
    facts = {"members": folders, "ensemble": ensemble.model_dump(), **plan.record}
    run.start(config, cohort, plan.identity, metadata_features=members[0].config["metadata_features"], **facts)

    weights = np.array(ensemble.weights or [1.0] * len(members))
    with replacing(run.weights_file) as scratch:
        scratch.write_bytes(safetensors.numpy.save({"member_weights": weights / weights.sum()}))
    history = pd.concat([member.history.assign(member=index) for index, member in enumerate(members)])
    run.write_history(history.to_dict("records"))
    combined = ensemble([member.probabilities for member in predictions])
    run.write_predictions(Predictions.of(predictions[0].table, cohort.classes, combined))
