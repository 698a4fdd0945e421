"""Weights & Biases. Only settings, curves and aggregate scores are sent."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pandas as pd
from pydantic import PositiveFloat

from skinlab.files import digest
from skinlab.runs import Run
from skinlab.terminal import note, say
from skinlab.training.tracking import CsvLogger, History

# These can hold paths, and names from the user's table.
_PRIVATE_KEYS = {"root", "table", "sets", "external", "columns", "synonyms", "from", "duplicates", "held_out", "url"}
_PRIVATE_KEYS |= {"output_dir", "init_from", "logger"}
_NOTHING_ABOUT_THIS_MACHINE = {
    "console": "off",
    "host": "skinlab",
    "program": "skinlab",
    "disable_git": True,
    "disable_code": True,
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}


class WandbLogger(CsvLogger):
    project: str = "skinlab"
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
        logged = folder / f"{digest([self.entity, self.project, run_id])}.logged"
        if run.finished and logged.exists():
            yield lambda history: None
            return
        folder.mkdir(parents=True, exist_ok=True)
        options = {"id": run_id, "name": public_name(name), "group": self.group or sweep, "dir": folder}
        with self._started(config=public(config), **options) as remote:  # closes it on failure too
            remote.define_metric("*", step_metric="epoch")
            yield partial(_log_history, remote)
            _log_results(remote, run)
        logged.touch()

    def _started(self, **options: Any) -> Any:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        settings = {"silent": True, "init_timeout": self.timeout, "finish_timeout": 15 * self.timeout}
        start = partial(wandb.init, self.entity, self.project, **options)
        settings |= _NOTHING_ABOUT_THIS_MACHINE
        if not self.offline and os.environ.get("WANDB_MODE") not in ("offline", "disabled"):
            try:
                if wandb.login(prompt=False, verify=False):
                    remote = start(resume="allow", settings=settings)
                    say(f"W&B: {remote.url}")
                    return remote
                reason = "You are not logged in to W&B"
            except (wandb.Error, TimeoutError) as error:
                reason = f"W&B could not be used ({str(error).splitlines()[0]})"
            note(f"{reason}, so this run logs offline. Upload it with: wandb sync {options['dir']}/wandb/offline-run-*")
        return start(mode="disabled" if os.environ.get("WANDB_MODE") == "disabled" else "offline", settings=settings)


def _is_private(key: str, value: object) -> bool:
    return value is not None and (key in _PRIVATE_KEYS or (isinstance(value, str) and key == "weights"))


def public(node: Any) -> Any:
    """The config, with a digest for each private value, so that runs can still be told apart by it."""
    if isinstance(node, list):
        return [public(item) for item in node]
    if not isinstance(node, Mapping):
        return node
    return {key: digest(value)[:8] if _is_private(key, value) else public(value) for key, value in node.items()}


def public_name(overrides: Sequence[str]) -> str:
    parts = []
    for key, equals, value in (override.partition("=") for override in overrides):
        private = any(_is_private(part, value) for part in key.lstrip("+").split(".")) and key != "fusion.weights"
        parts.append(key + equals + (digest(value)[:8] if private else value))
    return " ".join(parts)


def _log_history(remote: Any, history: History) -> None:
    """A resumed W&B run knows its step. An offline one starts at 0, and so gets the whole history again."""
    for step in range(remote.step, len(history)):
        remote.log(dict(history[step]), step=step, commit=True)


def _log_results(remote: Any, run: Run) -> None:
    import wandb

    if not run.members:
        _log_history(remote, run.history.to_dict("records"))
    for split in ("val", "test"):
        if not (scores := run.metrics[split]):
            continue
        predictions = run.predictions.part(split)
        labels, classes = predictions.indices("label"), predictions.classes
        present = sorted(set(labels))
        # W&B's curves index the columns by the labels that occur.
        curve = (
            pd.Index(present).get_indexer(labels),
            predictions.probabilities[:, present],
            [classes[i] for i in present],
        )
        charts = {
            "confusion_matrix": wandb.plot.confusion_matrix(
                y_true=labels.tolist(), preds=predictions.indices("predicted").tolist(), class_names=classes
            )
        }
        if len(present) > 1:
            charts |= {"roc": wandb.plot.roc_curve(*curve), "pr": wandb.plot.pr_curve(*curve)}
        remote.log({f"{split}/{name}": chart for name, chart in charts.items()})
        remote.summary.update(pd.json_normalize({split: scores}, sep="/").to_dict("records")[0])
