"""Batches of `(uint8 images, metadata, targets)` from a split cohort."""

import sys
from collections.abc import Sequence
from typing import Any, Literal

import cv2
import lightning
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from skinlab.data import Cohort, ImageCache, MetadataEncoding, SmoothMetadata
from skinlab.errors import UserError
from skinlab.preprocessing import Preprocessing
from skinlab.preprocessing.pixels import Rgb, resize
from skinlab.training.augmentation import Augmentation
from skinlab.training.hardware import Hardware
from skinlab.training.sampling import Draw, EpochSampler

Batch = tuple[Tensor, Tensor, Tensor]
_Sample = tuple[Rgb, NDArray[np.float32], int]
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # the default inside joblib cannot start loaders


class LesionDataModule(lightning.LightningDataModule):
    def __init__(
        self,
        cohort: Cohort,
        preprocessing: Preprocessing | None = None,
        augmentation: Augmentation | None = None,
        metadata: MetadataEncoding | None = None,
        image_size: int = 224,
        batch_size: int = 32,
        sampling: Literal["shuffle", "balanced"] = "shuffle",
        seed: int = 0,
        workers: int | None = None,
    ) -> None:
        super().__init__()
        if "split" not in cohort.table:
            raise UserError("The cohort has no split yet. Pass GroupedSplit()(cohort), or another split.")
        self.cohort, self.image_size, self.batch_size, self.workers = cohort, image_size, batch_size, workers
        self.preprocessing = preprocessing or Preprocessing()
        self.augmentation = augmentation or Augmentation({})
        self.metadata = (metadata or SmoothMetadata()).fitted(cohort)
        self.sampler = EpochSampler(self.targets(cohort.part("train")), seed, balanced=sampling == "balanced")
        self.augmentation(np.zeros((self.preprocessing.size,) * 2 + (3,), np.uint8), 0, image_size)  # fail early

    @property
    def class_counts(self) -> list[float]:
        return self.sampler.class_counts(len(self.cohort.classes))

    @property
    def metadata_features(self) -> int:
        return self.metadata(self.cohort.table.head(1)).shape[1]

    @property
    def held_out(self) -> pd.DataFrame:
        """The rows that `predict_dataloader` gives, in its order."""
        return pd.concat([self.cohort.part("val"), self.cohort.part("test")])

    def targets(self, rows: pd.DataFrame) -> NDArray[np.int64]:
        return pd.Index(self.cohort.classes).get_indexer(rows["label"]).astype(np.int64)

    def prepare_data(self) -> None:
        ImageCache(self.cohort.table, self.preprocessing)

    def train_dataloader(self) -> DataLoader:
        if self.trainer:  # Lightning starts the workers before it tells a resumed run's sampler the epoch
            self.sampler.set_epoch(self.trainer.fit_loop.epoch_progress.current.processed)  # type: ignore[attr-defined]
        # A small last batch upsets batch norm. Each epoch leaves out different images.
        drop_last = len(self.sampler) > self.batch_size
        return self._loader(self.cohort.part("train"), sampler=self.sampler, drop_last=drop_last)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        rows = self.cohort.part("val")
        return self._loader(rows) if len(rows) else []

    def predict_dataloader(self) -> DataLoader:
        return self._loader(self.held_out)

    def _loader(self, rows: pd.DataFrame, **options: Any) -> DataLoader:
        images = ImageCache(rows, self.preprocessing)
        samples = _Samples(images, self.metadata(rows), self.targets(rows), self.augmentation, self.image_size)
        hardware = Hardware.detect(self.trainer.strategy.root_device.type if self.trainer else "auto")  # type: ignore[arg-type]
        workers = hardware.workers if self.workers is None else self.workers
        return DataLoader(
            samples,
            batch_size=self.batch_size,
            num_workers=workers,
            persistent_workers=workers > 0,
            multiprocessing_context=_START_METHOD if workers else None,
            worker_init_fn=_use_one_thread,
            pin_memory=hardware.accelerator == "cuda",
            collate_fn=_collate,
            generator=torch.Generator(),  # or starting the workers would move the global generator
            **options,
        )


class _Samples(Dataset[_Sample]):
    def __init__(
        self, images: ImageCache, metadata: NDArray, targets: NDArray, augmentation: Augmentation, size: int
    ) -> None:
        self.images, self.metadata, self.targets = images, metadata, targets
        self.augmentation, self.size = augmentation, size

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, index: int | Draw) -> _Sample:
        """Only the training sampler's draws are augmented."""
        if isinstance(index, tuple):
            row, seed = index
            image = self.augmentation(self.images[row], seed, self.size)
        else:
            row, image = index, resize(self.images[index], self.size, self.size)
        return image, self.metadata[row], self.targets[row]


def _collate(samples: Sequence[_Sample]) -> Batch:
    images, metadata, targets = (torch.from_numpy(np.stack(column)) for column in zip(*samples, strict=True))
    return images.permute(0, 3, 1, 2), metadata, targets  # channels last, without a copy


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)
