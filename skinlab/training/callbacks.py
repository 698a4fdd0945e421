"""What happens around the epochs: choosing one, saving, and showing progress."""

import io
import pickle
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

import lightning
import torch
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO
from torch import Tensor

from skinlab.errors import UserError
from skinlab.files import replacing
from skinlab.terminal import duration, progress, say
from skinlab.training.module import LesionModule

# Lightning calls `Checkpoint` callbacks after the module has recorded the epoch.


def _history(module: lightning.LightningModule) -> list[dict[str, float]]:
    return cast(LesionModule, module).history


def best_epoch(history: Sequence[dict[str, float]], monitor: str) -> int:
    """Counted from 1. Ties go to the lower validation loss; without validation it is the last."""
    if "val_loss" not in history[0]:
        return len(history)
    sign = -1 if monitor == "loss" else 1
    return int(max(history, key=lambda epoch: (sign * epoch[f"val_{monitor}"], -epoch["val_loss"]))["epoch"])


class FreezeBackbone(lightning.Callback):
    def __init__(self, epochs: int) -> None:
        self.epochs = epochs

    def on_train_epoch_start(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        cast(LesionModule, module).model.freeze_backbones(trainer.current_epoch < self.epochs)
        # Around the thaw, the loaders may have to change from cached features to images.
        trainer.reload_dataloaders_every_n_epochs = self.epochs > 0 and self.epochs - trainer.current_epoch in (0, 1)  # type: ignore[attr-defined]


class KeepBest(Checkpoint):
    """Holds the best weights inside the checkpoint, so that a run folder can move. Stops early if asked."""

    def __init__(self, monitor: str, patience: int | None, thaw: int) -> None:
        """Patience starts to run out only after epoch `thaw`, so that the backbone gets its turn."""
        self.monitor, self.patience, self.thaw = monitor, patience, thaw
        self.weights: dict[str, Tensor] = {}
        self.latest_is_best = False

    def on_fit_start(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        self._keep_if_best(module)

    def on_train_epoch_end(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        self._keep_if_best(module)
        self._stop_if_stalled(trainer, _history(module))

    def _keep_if_best(self, module: lightning.LightningModule) -> None:
        history = _history(module)
        self.latest_is_best = bool(history) and best_epoch(history, self.monitor) == len(history)
        if self.latest_is_best:
            self.weights = {name: value.to("cpu", copy=True) for name, value in module.state_dict().items()}

    def on_train_start(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        self._stop_if_stalled(trainer, _history(module))

    def _stop_if_stalled(self, trainer: lightning.Trainer, history: list[dict[str, float]]) -> None:
        if (
            history
            and self.patience
            and len(history) - max(best_epoch(history, self.monitor), self.thaw) >= self.patience
        ):
            trainer.should_stop = True

    def state_dict(self) -> dict[str, Any]:
        return {} if self.latest_is_best else self.weights  # the checkpoint holds the latest anyway

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.weights = state_dict


class SaveEveryEpoch(Checkpoint):
    """Lightning's own `last.ckpt` skips epochs that did not improve."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)  # False adds the optimiser's state


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning's own writing goes through the system's temporary folder, and is not atomic across disks."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()  # torch's writer would turn a full disk into a RuntimeError
        torch.save(checkpoint, buffer)
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(buffer.getbuffer())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            raise UserError(f"{path} cannot be read. Delete it, and this run starts again from epoch 1.") from None


class ReportHistory(Checkpoint):
    def __init__(self, report: Callable[[list[dict[str, float]]], None]) -> None:
        self.report = report

    def on_train_epoch_end(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        self.report(_history(module))


class ShowProgress(Checkpoint):
    """One bar over all epochs, so its time left is that of the run, and a line per epoch."""

    def __init__(self) -> None:
        self.bar = ExitStack()

    def on_train_start(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        batches, done = int(trainer.num_training_batches), len(_history(module))
        total = batches * (trainer.max_epochs or 0)
        self.advance = self.bar.enter_context(progress("Training", total, batches * done))
        if done:
            say(f"Continuing after epoch {done}.")

    def on_train_epoch_start(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        self.started = time.monotonic()

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.advance()

    def on_train_epoch_end(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        epoch = _history(module)[-1]
        line = f"Epoch {epoch['epoch']}/{trainer.max_epochs}  loss {epoch['train_loss']:.3f}"
        if "val_loss" in epoch:
            line += (
                f"  validation: loss {epoch['val_loss']:.3f}, balanced accuracy "
                f"{epoch['val_balanced_accuracy']:.3f}, AUROC {epoch['val_auroc_macro']:.3f}"
            )
        say(f"{line}  ({duration(time.monotonic() - self.started)})")
