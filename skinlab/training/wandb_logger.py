"""Weights & Biases. Only settings, curves and aggregate scores are sent."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from filelock import FileLock
from pydantic import Field, PositiveFloat

from skinlab.evaluation import Predictions
from skinlab.files import digest
from skinlab.runs import Run
from skinlab.terminal import note, say
from skinlab.training.tracking import CsvLogger, History
from skinlab.training.wandb_privacy import public, public_override

_NOTHING_ABOUT_THIS_MACHINE = {
    "console": "off",
    "host": "skinlab",
    "program": "skinlab",
    "disable_git": True,
    "disable_code": True,
    "save_code": False,
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}
_KNOWN_AFTER_TRAINING = "backbone", "fusion", "optimizer", "trainer", "cache_size", "versions", "git"


class WandbLogger(CsvLogger):
    project: Annotated[str, Field(pattern=r"^[^/\\#?%:]{1,128}$")] = "skinlab"  # W&B's own rule
    entity: str | None = None
    group: str | None = None
    """By default each sweep is a group."""
    offline: bool = False
    timeout: PositiveFloat = 20
    """Seconds to wait for the service before logging offline."""

    @contextmanager
    def tracking(
        self, run: Run, config: Mapping[str, Any], name: Sequence[str], sweep: str
    ) -> Iterator[Callable[[History], None]]:
        run_id = run.folder.name.rpartition("-")[2]
        folder = run.folder.parent / ".wandb"
        folder.mkdir(parents=True, exist_ok=True)
        # A W&B sweep's agent gives each trial an id, and wants its score even if the run is an old one.
        logged = folder / f"{digest([self.entity, self.project, run_id, os.environ.get('WANDB_RUN_ID')])}.logged"
        with FileLock(folder / f"{run_id}.lock"):
            if os.environ.get("WANDB_MODE") == "disabled" or (run.finished and logged.exists()):
                yield lambda history: None
                return
            title = " ".join(map(public_override, name)) if name[1:] or "=" in name[0] else run.folder.name
            settings = public({**config, "run": run.folder.name})
            remote = self._started(folder, id=run_id, name=title, group=self.group or sweep, config=settings)
            exit_code = 1
            try:  # as a context manager, the run would print a traceback for any error
                remote.define_metric("*", step_metric="epoch")
                yield partial(_log_history, remote)
                exit_code = 0
                _log_results(remote, run)
                charted = _log_charts(remote, run)
            finally:
                remote.finish(exit_code)
            if charted:
                logged.touch()

    def _started(self, folder: Path, **options: Any) -> Any:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.setdefault("WANDB_SILENT", "true")  # greeting the user by name would wait for the network
        import wandb

        settings = {"init_timeout": self.timeout, "finish_timeout": 15 * self.timeout, **_NOTHING_ABOUT_THIS_MACHINE}
        start = partial(wandb.init, self.entity, self.project, folder, resume="allow", settings=settings, **options)
        if not self.offline and os.environ.get("WANDB_MODE") not in ("offline", "dryrun"):
            try:
                if wandb.login(prompt=False, verify=False):
                    remote = start()
                    say(f"W&B: {remote.url}")
                    return remote
                reason = "You are not logged in to W&B"
            except (wandb.Error, TimeoutError) as error:
                reason = f"W&B could not be used ({_reason(error)})"
                wandb.teardown()  # or the attempt would go on in the background, and keep the run's id
            place = shlex.quote(str(folder / "wandb"))
            note(f"{reason}, so this run logs offline. Upload it with: wandb sync {place}/offline-run-*")
        return start(mode="offline")


def _log_history(remote: Any, history: History) -> None:
    """A resumed W&B run knows its step. An offline one starts at 0, and so gets the whole history again."""
    for step in range(remote.step, len(history)):
        remote.log(dict(history[step]), step=step, commit=True)


def _log_results(remote: Any, run: Run) -> None:
    remote.config.update(public({key: run.config[key] for key in _KNOWN_AFTER_TRAINING}), allow_val_change=True)
    if not run.members:
        _log_history(remote, run.history.to_dict("records"))
    metrics = run.metrics
    scores = {"chosen_epoch": metrics["epoch"], "val": metrics["val"], "test": metrics["test"]}
    remote.log(pd.json_normalize(scores, sep="/").dropna(axis="columns").to_dict("records")[0])


def _log_charts(remote: Any, run: Run) -> bool:
    """Unlike numbers, which are sent in the background, a chart needs an answer from the service."""
    parts = {split: run.predictions.part(split) for split in ("val", "test")}
    charts = {
        f"{split}/{name}": chart for split, part in parts.items() if part for name, chart in _charts(part).items()
    }
    try:
        remote.log(charts)
    except Exception as error:  # the client's errors have no common base
        note(f"W&B did not take the charts ({_reason(error)}). The run is saved, and the same command sends them.")
        return False
    return True


def _reason(error: Exception) -> str:
    return (str(error) or "no answer").splitlines()[0]


def _charts(predictions: Predictions) -> dict[str, Any]:
    from wandb import plot

    labels, classes = predictions.indices("label"), predictions.classes
    predicted = predictions.indices("predicted").tolist()
    charts = {"confusion_matrix": plot.confusion_matrix(y_true=labels.tolist(), preds=predicted, class_names=classes)}
    present = sorted(set(labels))
    if len(present) < 2:
        return charts
    # W&B's curves index the columns by the labels that occur.
    probabilities = predictions.probabilities[:, present].tolist()
    curve = pd.Index(present).get_indexer(labels), probabilities, [classes[index] for index in present]
    return charts | {"roc": plot.roc_curve(*curve), "pr": plot.pr_curve(*curve)}
