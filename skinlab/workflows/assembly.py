"""Puts a resolved config's parts together. This code is part of a run's identity."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeInt

from skinlab.data import Cohort
from skinlab.errors import UserError
from skinlab.models import Classifier
from skinlab.preprocessing import Preprocessing
from skinlab.settings import Seed, Settings
from skinlab.training import LesionDataModule, LesionModule, Trainer
from skinlab.workflows.building import build, naming_keys, takes, target_of

_Node = dict[str, Any]
_Size = Annotated[int, Field(ge=16, le=2048)]


class _Steps(Settings):
    steps: dict[str, _Node | None]


class Config(Settings):
    """The top level of the config. Each group is checked by the class that it names."""

    data: _Node
    split: _Node
    preprocessing: _Steps
    augmentation: _Node
    metadata: _Node
    backbone: _Node
    fusion: _Node
    loss: _Node
    optimizer: _Node
    schedule: _Node
    logger: _Node
    trainer: _Node
    image_size: _Size
    cache_size: _Size | Literal["auto"]
    batch_size: Annotated[int, Field(ge=2)]  # batch norm needs two
    sampling: Literal["shuffle", "balanced"]
    seed: Seed
    workers: NonNegativeInt | Literal["auto"]
    output_dir: Path

    @property
    def uses_metadata(self) -> bool:
        return takes(target_of(self.fusion, "fusion"), "metadata_features")


def checked_config(config: _Node) -> Config:
    with naming_keys(""):
        return Config(**config)


def preprocessing_for(config: Config) -> Preprocessing:
    size = config.cache_size
    if size == "auto":  # room for random crops, in coarse steps so that several image sizes share a cache
        size = min(2048, max(256, 64 * math.ceil(config.image_size * 8 / 7 / 64)))
    if size < config.image_size:
        raise UserError(f"cache_size={size} would blur images of image_size={config.image_size}. Raise it.")
    steps = {
        name: build(node, f"preprocessing.steps.{name}") for name, node in config.preprocessing.steps.items() if node
    }
    with naming_keys("preprocessing"):
        return Preprocessing(steps=steps, size=size)


def model_for(config: Config, classes: int, metadata_features: int) -> Classifier:
    backbone = build(config.backbone, "backbone", image_size=config.image_size)
    sizes = {"image_features": backbone.width, "metadata_features": metadata_features, "classes": classes}
    return Classifier(backbone, build(config.fusion, "fusion", **sizes))


def assemble(config: Config, cohort: Cohort) -> tuple[Trainer, LesionModule, LesionDataModule]:
    """Checks every part and loads the pretrained weights, but touches no image."""
    trainer = build(config.trainer, "trainer")
    data = LesionDataModule(
        cohort,
        preprocessing_for(config),
        build(config.augmentation, "augmentation"),
        build(config.metadata, "metadata"),
        config.image_size,
        config.batch_size,
        config.sampling,
        config.seed,
        None if config.workers == "auto" else config.workers,
    )
    malignant = [name in cohort.malignant for name in cohort.classes]
    loss = build(config.loss, "loss", class_counts=data.class_counts, malignant=malignant)
    optimizer, schedule = build(config.optimizer, "optimizer"), build(config.schedule, "schedule")
    torch.manual_seed(config.seed)
    model = model_for(config, len(cohort.classes), data.metadata_features)
    module = LesionModule(model, loss, optimizer, schedule, config.seed)
    trainer.check(module, data)
    return trainer, module, data
