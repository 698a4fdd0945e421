"""Batches of `(uint8 images, metadata, targets)` from a split cohort."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import lightning
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from skinlab.data import Cohort, ImageCache, MetadataEncoding, SmoothMetadata
from skinlab.data.groups import lesion_numbers
from skinlab.errors import UserError
from skinlab.preprocessing import Preprocessing
from skinlab.training.augmentation import Augmentation
from skinlab.training.features import FeatureCache
from skinlab.training.hardware import Hardware
from skinlab.training.samples import Features, Images, Samples, collate
from skinlab.training.sampling import EpochSampler, Sampling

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
        sampling: Sampling = "lesions",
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
        train = cohort.part("train")
        self.sampler = EpochSampler(self.targets(train), seed, sampling, lesion_numbers(train))
        self.frozen: FeatureCache | None = None
        """While it is set and its epochs last, batches hold features in place of images."""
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
        # Lightning starts the workers before it tells a resumed run's sampler the epoch.
        self.sampler.set_epoch(self._epoch)
        # A small last batch upsets batch norm. Each epoch leaves out different images.
        drop_last = len(self.sampler) > self.batch_size
        rows = self.cohort.part("train")
        return self._loader(
            rows, self._inputs(rows, self.augmentation.seeds), sampler=self.sampler, drop_last=drop_last
        )

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        rows = self.cohort.part("val")
        return self._loader(rows, self._inputs(rows, [None])) if len(rows) else []

    def predict_dataloader(self) -> DataLoader:
        return self._loader(self.held_out, self._inputs(self.held_out, [None]))

    @property
    def _epoch(self) -> int:
        return self.trainer.fit_loop.epoch_progress.current.processed if self.trainer else self.sampler.epoch  # type: ignore[attr-defined]

    def _inputs(self, rows: pd.DataFrame, seeds: Sequence[int | None]) -> Images | Features:
        images = Images(ImageCache(rows, self.preprocessing), self.augmentation, self.image_size)
        if not (self.frozen and self.frozen.model.backbones and self._epoch < self.frozen.epochs):
            return images
        key = [rows["content"].tolist(), self.preprocessing.key, self.image_size, self.batch_size]
        by_seed = {}
        for seed in dict.fromkeys(seeds):
            loader = partial(self._loader, rows, images, sampler=[(row, seed) for row in range(len(rows))])
            view = None if seed is None else self.augmentation.view(seed)
            by_seed[seed] = self.frozen.features([key, view], len(rows), loader)
        return Features(by_seed, seeds)

    def _loader(self, rows: pd.DataFrame, inputs: Images | Features, **options: Any) -> DataLoader:
        hardware = Hardware.detect(self.trainer.strategy.root_device.type if self.trainer else "auto")  # type: ignore[arg-type]
        workers = hardware.workers if self.workers is None else self.workers
        workers *= isinstance(inputs, Images)  # features take less time to look up than to pass between processes
        return DataLoader(
            Samples(inputs, self.metadata(rows), self.targets(rows)),
            batch_size=self.batch_size,
            num_workers=workers,
            persistent_workers=workers > 0,
            multiprocessing_context=_START_METHOD if workers else None,
            worker_init_fn=_use_one_thread,
            pin_memory=hardware.accelerator == "cuda",
            collate_fn=collate,
            generator=torch.Generator(),  # or starting the workers would move the global generator
            **options,
        )


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)
