"""Runs Lightning on one device, with settings that follow the hardware."""

import logging
import math
import os
import re
import signal
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, cast

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt, field_validator
from torch._dynamo.exc import ShortenTraceback

from skinlab.errors import UserError
from skinlab.models.precision import true_float32
from skinlab.settings import Settings
from skinlab.training.callbacks import (
    FreezeBackbone,
    KeepBest,
    SaveEveryEpoch,
    ShowProgress,
    WholeCheckpoints,
    best_epoch,
)
from skinlab.training.datamodule import LesionDataModule
from skinlab.training.features import FeatureCache
from skinlab.training.hardware import Accelerator, Hardware, Precision, claim_gpu, keep_freed_memory
from skinlab.training.module import LesionModule


class Trainer(Settings):
    max_epochs: PositiveInt = 6
    freeze_epochs: NonNegativeInt = 0
    """The backbone stays frozen for this many epochs at the start."""
    monitor: Literal["balanced_accuracy", "auroc_macro", "accuracy", "loss"] = "balanced_accuracy"
    """The validation score that chooses the epoch."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better score."""
    accelerator: Accelerator | Literal["auto"] = "auto"
    precision: Precision | Literal["auto"] = "auto"
    compile: bool = False
    """Compiles the training step, which can take minutes. A sweep's later jobs reuse it."""
    devices: Any = 1

    @field_validator("precision", mode="before")
    @classmethod
    def _lightning_spellings(cls, precision: object) -> object:
        return {"32": "32-true", "16": "16-mixed", "bf16": "bf16-mixed"}.get(str(precision), precision)

    @field_validator("devices")
    @classmethod
    def _one_device(cls, devices: object) -> object:
        if devices != 1:
            raise ValueError("one run uses one device; to use several, sweep with hydra/launcher=joblib")
        return devices

    @property
    def hardware(self) -> Hardware:
        return Hardware.detect(self.accelerator, self.precision)

    def check(self, module: LesionModule, data: LesionDataModule) -> None:
        if data.cohort.part("val").empty and (self.patience or module.schedule.needs_validation):
            raise UserError(
                "Early stopping and schedule=plateau need a validation split, and this split has none. "
                "Remove them, or use split=grouped."
            )

    def fit(
        self,
        module: LesionModule,
        data: LesionDataModule,
        checkpoint: Path | None = None,
        callbacks: Sequence[lightning.Callback] = (),
    ) -> int:
        """Leaves the best epoch's weights in the module, and returns its number. Resumes from `checkpoint`."""
        self.check(module, data)
        keep_freed_memory()
        if self.compile:
            module.compile_training()
        # Each view costs as much as an epoch.
        pays = 0 < len(set(data.augmentation.seeds)) <= min(self.freeze_epochs, self.max_epochs)
        data.frozen = FeatureCache(module.model, self.hardware, self.freeze_epochs) if pays else None
        thaw = self.freeze_epochs if self.freeze_epochs < self.max_epochs else 0
        best, shown = KeepBest(self.monitor, self.patience, thaw), ShowProgress()
        saving = [SaveEveryEpoch(checkpoint)] if checkpoint else []
        resume = checkpoint if checkpoint and checkpoint.exists() else None
        callbacks = [FreezeBackbone(self.freeze_epochs), best, *callbacks, *saving, shown]
        with _running_lightning(), shown.bar:
            trainer = self._lightning(self.hardware.precision, callbacks)
            trainer.fit(module, datamodule=data, ckpt_path=resume, weights_only=True)
        module.load_state_dict(best.weights)
        return best_epoch(module.history, self.monitor)

    def predict(self, module: LesionModule, data: LesionDataModule) -> NDArray[np.float64]:
        """Probabilities for `data.held_out`, computed in float32 on any hardware."""
        in_float32 = Hardware(self.hardware.accelerator, "32-true")
        data.frozen = (
            FeatureCache(module.model, in_float32, math.inf) if self.freeze_epochs >= self.max_epochs else None
        )
        with _running_lightning(), true_float32():
            batches = self._lightning("32-true", []).predict(module, datamodule=data)
        return torch.cat(cast(list[torch.Tensor], batches)).numpy()

    def _lightning(self, precision: Precision, callbacks: list[lightning.Callback]) -> lightning.Trainer:
        trainer = lightning.Trainer(
            accelerator=self.hardware.accelerator,
            devices=[claim_gpu(torch.cuda.device_count())] if self.hardware.accelerator == "cuda" else 1,
            precision=precision,
            max_epochs=self.max_epochs,
            benchmark=True,
            # Without this environment, SLURM's variables would be read as a multi-node job.
            plugins=[LightningEnvironment(), WholeCheckpoints()],
            default_root_dir=os.devnull,  # under SLURM it would resume from any hpc_ckpt file in the current folder
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        trainer.callbacks = callbacks  # type: ignore[attr-defined]
        return trainer


@contextmanager
def _running_lightning() -> Iterator[None]:
    """Hides advice that does not apply, and gives each early end its exit code or its message."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning|torchmetrics")
            yield
    except SIGTERMException:  # Lightning would exit with 0
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, MemoryError) or re.search("out of memory|can't allocate memory", str(error)):
            torch.compiler.reset()  # or CUDA graphs would keep their memory from a sweep's next job
            raise UserError("Training ran out of memory. Lower batch_size or image_size.") from None
        if isinstance(error, ShortenTraceback):  # every failure of the compiler's backend
            cause = textwrap.shorten(repr(getattr(error, "inner_exception", error)), 500)
            advice = "Remove trainer.compile, or install what is missing, such as a C++ compiler."
            raise UserError(f"torch could not compile the training step: {cause}. {advice}") from None
        raise
    finally:
        for number, handler in handlers.items():
            if signal.getsignal(number) is not handler:
                signal.signal(number, handler)
