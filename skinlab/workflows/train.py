"""One job, from its plan to its finished run folder."""

import copy
from collections.abc import Mapping
from typing import Any

import safetensors.torch

from skinlab.data import Cohort
from skinlab.evaluation import Predictions, score_splits
from skinlab.files import replacing
from skinlab.reports import write_run_report
from skinlab.reports.tables import cohort_table, headline_table, scope
from skinlab.runs import Run
from skinlab.terminal import note, say, show_table
from skinlab.training import LesionDataModule, LesionModule, Trainer
from skinlab.training.callbacks import ReportHistory
from skinlab.training.hardware import unused_gpu
from skinlab.workflows.assembly import assemble
from skinlab.workflows.building import build, takes
from skinlab.workflows.planning import Plan


def train(plan: Plan) -> Run:
    """Trains the run, continues it, or finds it finished."""
    run = plan.run
    if not run.finished:
        trainer, module, data = assemble(plan.config, plan.cohort)
        _announce(plan, trainer, module)
        data.prepare_data()
        with run.writing():
            if not run.finished:  # another process may have got there first
                _train(plan, trainer, module, data)
                return run
    say(f"This run is already finished: {run.folder}")
    return run


def _train(plan: Plan, trainer: Trainer, module: LesionModule, data: LesionDataModule) -> None:
    run, cohort = plan.run, plan.cohort
    inputs = list(data.metadata.features(cohort.table)) if plan.config.uses_metadata else []
    run.start(_resolved(plan, trainer, module, data), cohort, plan.identity, metadata_features=inputs)
    with build(plan.config.logger, "logger").tracking(run) as log_history:
        epoch = trainer.fit(module, data, run.checkpoint_file, [ReportHistory(log_history)])
        with replacing(run.weights_file) as scratch:
            weights = {name: value.cpu().contiguous() for name, value in module.model.state_dict().items()}
            scratch.write_bytes(safetensors.torch.save(weights))
        say(f"Scoring the weights of epoch {epoch}.")
        predictions = Predictions.of(data.held_out, cohort.classes, trainer.predict(module, data))
        run.write_predictions(predictions)
        scores = score_splits(predictions, cohort.part("train")["label"].value_counts().to_dict(), cohort.malignant)
        metrics = {**scores, "grouped_by": cohort.grouped_by, "epoch": epoch}
        write_run_report(run, metrics, data.preprocessing)
        run.finish(metrics)


def _resolved(plan: Plan, trainer: Trainer, module: LesionModule, data: LesionDataModule) -> dict[str, Any]:
    """The config, with what each `auto` came to."""
    config = copy.deepcopy(plan.job.config)
    config["cache_size"] = data.preprocessing.size
    config["backbone"] |= module.model.backbone.resolved
    config["optimizer"]["lr"] = module.optimizer.rate_for(module.model)
    config["trainer"] |= {
        "accelerator": trainer.hardware.accelerator,
        "precision": trainer.hardware.precision,
    }
    return config


def _announce(plan: Plan, trainer: Trainer, module: LesionModule) -> None:
    if twin := plan.run.twin_with_other_code(plan.identity):
        note(f"{twin.folder} has the same config and data, but the training code has changed. This is a new run.")
    if plan.config.sampling == "balanced" and takes(type(module.loss), "class_counts"):
        note("Balanced sampling already evens out the classes, so the loss does not correct for them again.")
    if trainer.accelerator == "auto" and (advice := unused_gpu()):
        note(advice)
    say(f"Training {plan.run.folder} on {trainer.hardware}.")


def show_cohort(cohort: Cohort) -> None:
    say(f"{cohort.name}: {len(cohort.table):,} images, grouped by {cohort.grouped_by}.", "bold")
    show_table(*cohort_table(cohort))
    for reason, count in cohort.dropped["reason"].str.split(":").str[0].value_counts().items():
        note(f"Left out, and listed in dropped.csv: {count:,} row(s), {reason}.")
    for text in cohort.notes:
        note(text)


def show_scores(run: Run) -> None:
    metrics: Mapping[str, Any] = run.metrics
    say(f"\n{scope(run.cohort)}", "bold")
    show_table(*headline_table(metrics))
    say(f"Report: {run.report_file.absolute()}", "bold")
