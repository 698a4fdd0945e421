"""The LightningModule."""

import math
from collections.abc import Callable
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor, nn
from torchmetrics.functional.classification import multiclass_auroc, multiclass_recall

from skinlab.errors import UserError
from skinlab.models import Classifier, CrossEntropy
from skinlab.training.hardware import Hardware
from skinlab.training.optimizers import Optimizer
from skinlab.training.samples import Batch
from skinlab.training.schedules import Cosine, Schedule


class LesionModule(lightning.LightningModule):
    def __init__(
        self,
        model: Classifier,
        loss: nn.Module | None = None,
        optimizer: Optimizer | None = None,
        schedule: Schedule | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.model, self.seed = model, seed
        self.loss = CrossEntropy() if loss is None else loss
        self.optimizer = optimizer or Optimizer()
        self.schedule = schedule or Cosine()
        self.history: list[dict[str, float]] = []
        """A row per finished epoch."""
        self._compiled: Callable[[Tensor, Tensor], Tensor] | None = None
        self._validated: list[tuple[Tensor, Tensor]] = []
        self._validation_scores: dict[str, float] = {}

    def forward(self, images: Tensor, metadata: Tensor) -> Tensor:
        if images.ndim == 2:  # a frozen backbone's cached features
            return self.model.logits(images, metadata)
        return self.model(images.contiguous(memory_format=self._memory_format), metadata)

    def compile_training(self) -> None:
        """Into CUDA graphs, on a GPU. Validation stays as it is: its batches differ in size, and each would compile."""
        # A sweep's jobs share torch's compiled steps, and by default a ninth shape or network would not get one.
        torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit
        self._compiled = torch.compile(self.forward, mode="reduce-overhead", dynamic=False)

    @property
    def _memory_format(self) -> torch.memory_format:
        return Hardware(self.device.type, "32-true").memory_format  # type: ignore[arg-type]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.model.to(memory_format=self._memory_format)
        optimizer = self.optimizer(self.model)
        for group in optimizer.param_groups:
            group["initial_lr"] = group["lr"]
        return optimizer

    def on_train_epoch_start(self) -> None:
        # A checkpoint holds no random state, so each epoch starts from its own.
        torch.manual_seed(int(np.random.SeedSequence([self.seed, self.current_epoch]).generate_state(1)[0]))
        self.model.train()
        self._summed_loss = torch.zeros((), device=self.device)

    def on_train_batch_start(self, batch: Batch, batch_index: int) -> None:
        epochs_done = self.current_epoch + (batch_index + 0.5) / self.trainer.num_training_batches
        losses = [epoch["val_loss"] for epoch in self.history if "val_loss" in epoch]
        factor = self.schedule(epochs_done / max(1, self.trainer.max_epochs or 1), losses)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = group["initial_lr"] * factor

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        images, metadata, targets = batch
        loss = self.loss((self._compiled or self)(images, metadata), targets)
        self._summed_loss += loss.detach()  # stays on the device: reading it would stall a GPU
        return loss

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        images, metadata, targets = batch
        self._validated.append((self(images, metadata), targets))

    def on_validation_epoch_end(self) -> None:
        logits, targets = map(torch.cat, zip(*self._validated, strict=True))
        self._validated.clear()
        loss = self.loss(logits, targets).item()
        probabilities, targets = logits.softmax(dim=1).cpu(), targets.cpu()
        classes, present = logits.shape[1], targets.unique()
        recall = multiclass_recall(probabilities, targets, classes, average="none")
        auroc = multiclass_auroc(probabilities, targets, classes, average="none")
        self._validation_scores = {
            "val_loss": loss,
            "val_accuracy": multiclass_recall(probabilities, targets, classes, average="micro").item(),
            "val_balanced_accuracy": recall[present].mean().item(),
            "val_auroc_macro": auroc[present].mean().item(),
        }
        self.log_dict(self._validation_scores)

    def on_train_epoch_end(self) -> None:
        scores = {"train_loss": self._summed_loss.item() / self.trainer.num_training_batches}
        self.log_dict(scores)
        scores |= self._validation_scores
        if not all(map(math.isfinite, scores.values())):
            raise UserError(
                f"The loss stopped being finite in epoch {self.current_epoch + 1}. "
                f"Lower optimizer.lr, which is {self.optimizer.rate_for(self.model.backbones):g}."
            )
        rate = self.trainer.optimizers[0].param_groups[0]["lr"]
        self.history.append({"epoch": self.current_epoch + 1, "lr": rate, **scores})

    def predict_step(self, batch: Batch, batch_index: int) -> Tensor:
        # In float64, so that confident predictions do not all round to 1.
        return self(*batch[:2]).cpu().double().softmax(dim=1)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
