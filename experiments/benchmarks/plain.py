"""The baselines: the Lightning script that a researcher would write instead. It uses nothing of skinlab.

Plain decodes, preprocesses and augments each JPEG in every epoch, in float32. Tuned adds what an expert would in an
hour: images prepared beforehand, mixed precision, channels last, a fused optimiser and pinned persistent workers.
"""

import json
import logging
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations
import cv2
import joblib
import lightning
import numpy as np
import pandas as pd
import timm
import torch
from albumentations.pytorch import ToTensorV2
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchmetrics import MetricCollection
from torchmetrics.classification import MulticlassAUROC, MulticlassRecall


@dataclass
class Script:
    table: str
    """A CSV file with `path`, `label` and `split`."""
    backbone: str = "resnet18.a1_in1k"
    pretrained: bool = False
    image_size: int = 160
    batch_size: int = 32
    epochs: int = 1
    workers: int = 0
    accelerator: str = "cpu"
    seed: int = 0
    hair_removal: bool = False
    only_flips: bool = False
    frozen: bool = False
    weighted: bool = False
    tuned: bool = False
    precision: Any = "32-true"


def usual_hair_removal(rgb: NDArray) -> NDArray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    black_hat = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, cv2.getStructuringElement(cv2.MORPH_CROSS, (17, 17)))
    return cv2.inpaint(rgb, cv2.threshold(black_hat, 10, 255, cv2.THRESH_BINARY)[1], 1, cv2.INPAINT_TELEA)


def read(path: str, hair_removal: bool = False) -> NDArray:
    rgb = np.asarray(cv2.imread(path, cv2.IMREAD_COLOR_RGB))
    return usual_hair_removal(rgb) if hair_removal else rgb


def transform(size: int, training: bool = False, only_flips: bool = False) -> albumentations.Compose:
    steps: list[Any] = [albumentations.Resize(size, size)]
    if training and only_flips:
        steps += [albumentations.HorizontalFlip(), albumentations.VerticalFlip()]
    elif training:
        crop = albumentations.RandomResizedCrop((size, size), scale=(0.6, 1))
        steps = [crop, albumentations.D4(), albumentations.RandomBrightnessContrast(0.1, 0.1, p=0.8)]
    return albumentations.Compose([*steps, albumentations.Normalize(), ToTensorV2()])


class Images(Dataset):
    def __init__(self, rows: pd.DataFrame, script: Script, training: bool) -> None:
        self.paths, self.targets, self.script = rows["path"].tolist(), rows["target"].tolist(), script
        self.transform = transform(script.image_size, training, script.only_flips)
        if script.tuned:
            with ThreadPoolExecutor() as pool:
                self.prepared = np.stack(list(pool.map(self.prepare, self.paths)))

    def prepare(self, path: str) -> NDArray:
        return cv2.resize(read(path, self.script.hair_removal), (256, 256), interpolation=cv2.INTER_AREA)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        rgb = self.prepared[index] if self.script.tuned else read(self.paths[index], self.script.hair_removal)
        return self.transform(image=rgb)["image"], self.targets[index]


class Model(lightning.LightningModule):
    def __init__(self, script: Script, counts: Tensor) -> None:
        super().__init__()
        self.script = script
        self.layout = torch.channels_last if script.tuned else torch.contiguous_format
        network: Any = timm.create_model(script.backbone, script.pretrained, num_classes=len(counts))
        if script.frozen:
            network.requires_grad_(False).get_classifier().requires_grad_(True)
        self.network = network.to(memory_format=self.layout)
        self.loss = torch.nn.CrossEntropyLoss(counts.sum() / counts if script.weighted else None)
        self.scores = MetricCollection(
            {"val_balanced_accuracy": MulticlassRecall(len(counts)), "val_auroc_macro": MulticlassAUROC(len(counts))}
        )
        self.history: list[dict[str, float]] = []

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images.contiguous(memory_format=self.layout))

    def on_train_epoch_start(self) -> None:
        self.network.train(not self.script.frozen)

    def training_step(self, batch: list[Tensor], index: int) -> Tensor:
        return self.loss(self(batch[0]), batch[1])

    def validation_step(self, batch: list[Tensor], index: int) -> None:
        self.scores.update(self(batch[0]).float().softmax(dim=1), batch[1])

    def on_validation_epoch_end(self) -> None:
        self.history.append({"time": time.time()} | {name: x.item() for name, x in self.scores.compute().items()})
        self.scores.reset()

    def predict_step(self, batch: list[Tensor], index: int) -> Tensor:
        return self(batch[0]).softmax(dim=1)

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(self.parameters(), 1e-3, weight_decay=0.05, fused=self.script.tuned or None)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=steps, pct_start=0.1)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


class EpochClock(lightning.Callback):
    """Times the last epoch, with its validation and checkpoint. It times skinlab too."""

    def on_train_epoch_start(self, *_: Any, **__: Any) -> None:
        self.started = time.perf_counter()

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self.seconds = time.perf_counter() - self.started


def train(script: Script) -> dict[str, Any]:
    """Trains, validates each epoch and predicts the test part, where the table has those. Returns times."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="lightning|torchmetrics")
    torch.manual_seed(script.seed)
    table = pd.read_csv(script.table).assign(target=lambda rows: pd.factorize(rows["label"], sort=True)[0])
    model = Model(script, torch.tensor(np.bincount(table["target"][table["split"] == "train"])).float())
    loaders = {
        split: DataLoader(
            Images(rows, script, training=split == "train"),
            script.batch_size,
            shuffle=split == "train",
            drop_last=split == "train",
            num_workers=script.workers,
            persistent_workers=script.tuned and script.workers > 0,
            pin_memory=script.tuned and torch.cuda.is_available(),
        )
        for split, rows in table.groupby("split")
    }
    with tempfile.TemporaryDirectory() as folder:
        trainer = lightning.Trainer(
            accelerator=script.accelerator,
            devices=1,
            callbacks=[clock := EpochClock()],
            precision=script.precision,
            max_epochs=script.epochs,
            benchmark=script.tuned,
            default_root_dir=folder,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        trainer.fit(model, loaders["train"], loaders.get("val", []))
        if "test" in loaders:
            trainer.predict(model, loaders["test"])
    return {"epoch_seconds": clock.seconds, "history": model.history}


def best_workers(script: Script) -> int:
    """Of none, half the cores and all of them. The first trial only warms up."""
    cores = joblib.cpu_count()
    train(script)
    return min({0, cores // 2, cores}, key=lambda count: train(replace(script, workers=count))["epoch_seconds"])


@torch.inference_mode()
def predict(network: torch.nn.Module, paths: list[str], size: int, workers: int = 0) -> Tensor:
    """The plain torch loop."""
    images = Images(pd.DataFrame({"path": paths, "target": 0}), Script("", image_size=size), training=False)
    return torch.cat([network(batch).softmax(dim=1) for batch, _ in DataLoader(images, 32, num_workers=workers)])


def one_at_a_time(network: torch.nn.Module, size: int) -> Callable[[str], Tensor]:
    prepare = transform(size)
    return torch.inference_mode()(lambda path: network(prepare(image=read(path))["image"][None]).softmax(dim=1))


if __name__ == "__main__":
    task, settings, result = sys.argv[1:]
    answer = {"train": train, "best_workers": best_workers}[task](Script(**json.loads(settings)))
    Path(result).write_text(json.dumps(answer))
