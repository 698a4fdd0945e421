"""One job, from its plan to its finished run folder."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import safetensors.torch

from skinlab.building import build, takes
from skinlab.evaluation import Predictions, score_splits
from skinlab.evaluation.priors import Prior
from skinlab.files import replacing
from skinlab.inference.model import TrainedModel
from skinlab.models.architecture import backbone_nodes
from skinlab.reports import write_run_report
from skinlab.runs import Run
from skinlab.runs.overlap import inherit
from skinlab.terminal import note, say
from skinlab.training import LesionDataModule, LesionModule, Trainer
from skinlab.training.callbacks import ReportHistory
from skinlab.training.hardware import unused_gpu
from skinlab.training.tracking import History
from skinlab.workflows.assembly import assemble, preprocessing_for
from skinlab.workflows.ensemble import combine
from skinlab.workflows.failures import recording_failure
from skinlab.workflows.gallery import gallery_pictures
from skinlab.workflows.jobs import compose_jobs
from skinlab.workflows.planning import Plan, plan_jobs
from skinlab.workflows.signals import obeying_signals

_DIVERGED_LOSS = 100  # guessing among a thousand classes gives 7


def fit(*overrides: str) -> Run:
    """`skinlab train` from Python, for one run: `fit("data=local", "data.root=FOLDER")`."""
    return train(plan_jobs(compose_jobs(overrides))[0])


def check(plan: Plan) -> None:
    """Raises what `train` would raise before its first image."""
    for part in plan.members or [plan]:
        if not (plan.run.finished or part.run.finished):
            _assemble(part)


def _assemble(plan: Plan) -> tuple[Trainer, LesionModule, LesionDataModule]:
    trainer, module, data = assemble(plan.config, plan.cohort)
    if plan.start:
        plan.start.load_into(module.model, plan.config.backbone, plan.config.fusion)
    return trainer, module, data


def train(plan: Plan) -> Run:
    """Trains the run, continues it, or finds it finished."""
    config, job = {"choices": plan.job.choices, **plan.job.config}, plan.job
    logger = build(plan.config.logger, "logger")
    with logger.tracking(plan.run, config, job.differences or [job.label], job.sweep) as log_history:
        return _produce(plan, log_history)


def _produce(plan: Plan, log_history: Callable[[History], None] = lambda history: None) -> Run:
    run = plan.run
    if run.finished:
        with suppress(OSError):  # left by a kill just as the run finished; the folder may be read-only
            run.checkpoint_file.unlink()
        say(f"Already finished: {run.folder}")
        return run
    if plan.members:
        check(plan)
        work: Callable[[], int | None] = partial(combine, plan, list(map(_produce_member, plan.members)))
    else:
        trainer, module, data = _assemble(plan)
        _announce(plan, trainer, module, data)
        data.prepare_data()
        work = partial(_fit, plan, trainer, module, data, log_history)
    with run.writing():
        if not run.finished:  # another process may have got there first
            _finish(plan, epoch=work())
    return run


def _produce_member(plan: Plan) -> Run:
    """The ensemble has no folder yet, so a failure is kept in the member's."""
    with recording_failure(plan.run), obeying_signals():
        return _produce(plan)


def _fit(
    plan: Plan, trainer: Trainer, module: LesionModule, data: LesionDataModule, log_history: Callable[[History], None]
) -> int:
    run, cohort = plan.run, plan.cohort
    inputs = list(data.metadata.features(cohort.table)) if plan.config.uses_metadata else []
    assumed = np.multiply(data.class_counts, getattr(module.loss, "emphasis", 1))
    facts = {"metadata_features": inputs, "prior": Prior.of(assumed, cohort.counts()["train"]).model_dump()}
    run.start(_resolved(plan, trainer, module, data), cohort, plan.identity, **facts, **plan.record)
    reporting = [ReportHistory(run.write_history), ReportHistory(log_history)]
    epoch = trainer.fit(module, data, run.checkpoint_file, reporting)
    with replacing(run.weights_file) as scratch:
        weights = {name: value.cpu().contiguous() for name, value in module.model.state_dict().items()}
        scratch.write_bytes(safetensors.torch.save(weights))
    losses = [loss for name, loss in module.history[epoch - 1].items() if name.endswith("_loss")]
    if max(losses) > _DIVERGED_LOSS:
        note(f"A loss of {max(losses):.3g} means that training diverged. Lower optimizer.lr.")
    rounding = "" if trainer.hardware.precision == "32-true" else " This is in float32, so scores can shift a little."
    say(f"Scoring the weights of epoch {epoch}.{rounding}")
    run.write_predictions(Predictions.of(data.held_out, cohort.classes, trainer.predict(module, data)))
    return epoch


def _finish(plan: Plan, epoch: int | None) -> None:
    run, cohort = plan.run, plan.cohort
    if plan.start:
        inherit(run, plan.start.run)
    scores = score_splits(run.predictions, cohort.part("train")["label"].value_counts().to_dict(), cohort.malignant)
    metrics: Mapping[str, Any] = {**scores, "grouped_by": cohort.grouped_by, "epoch": epoch}
    device = build(plan.config.trainer, "trainer").hardware.accelerator
    pictures = partial(gallery_pictures, partial(TrainedModel.of_run, run, trust=True, device=device))
    write_run_report(run, metrics, preprocessing_for(plan.config), pictures)
    run.finish(metrics)


def _resolved(plan: Plan, trainer: Trainer, module: LesionModule, data: LesionDataModule) -> dict[str, Any]:
    """The config, with what each `auto` came to, and what was fitted on the training split."""
    config = copy.deepcopy(plan.job.config)
    config["cache_size"] = data.preprocessing.size
    config["metadata"] |= data.metadata.model_dump(mode="json")
    nodes = backbone_nodes(config["backbone"], config["fusion"]).values()
    for node, backbone in zip(nodes, module.model.backbones, strict=True):
        node.update(backbone.resolved)
    config["optimizer"]["lr"] = module.optimizer.rate_for(module.model.backbones)
    config["trainer"] |= {"accelerator": trainer.hardware.accelerator, "precision": trainer.hardware.precision}
    return config


def _announce(plan: Plan, trainer: Trainer, module: LesionModule, data: LesionDataModule) -> None:
    if plan.config.sampling == "balanced" and takes(type(module.loss), "class_counts"):
        note("Balanced sampling already evens out the classes, so the loss does not correct for them again.")
    if trainer.freeze_epochs >= trainer.max_epochs:
        faster = (
            "" if data.augmentation.seeds else " With augmentation=flips, the backbone need run only once per view."
        )
        note(f"trainer.freeze_epochs covers every epoch, so only the head trains.{faster}")
    if trainer.accelerator == "auto" and (advice := unused_gpu()):
        note(advice)
    say(f"Training {plan.run.folder} on {trainer.hardware}.")
