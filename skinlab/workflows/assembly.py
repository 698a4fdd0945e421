"""Puts a resolved config's parts together. This code is part of a run's identity."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeInt, TypeAdapter

from skinlab.building import build, naming_keys, takes, target_of
from skinlab.data import Cohort, KFoldSplit
from skinlab.errors import UserError
from skinlab.evaluation import Ensemble
from skinlab.models.architecture import build_model
from skinlab.preprocessing import Preprocessing
from skinlab.settings import Seed, Settings
from skinlab.training import LesionDataModule, LesionModule, Trainer
from skinlab.training.sampling import Sampling

_Node = dict[str, Any]
_ABOUT_MEMBERS = "members", "head", "frozen_share", "over_folds"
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
    backbone: _Node | None
    fusion: _Node
    loss: _Node
    optimizer: _Node
    schedule: _Node
    logger: _Node
    trainer: _Node
    init_from: Path | None
    image_size: _Size
    cache_size: _Size | Literal["auto"]
    batch_size: Annotated[int, Field(ge=2)]  # batch norm needs two
    sampling: Sampling
    seed: Seed
    workers: NonNegativeInt | Literal["auto"]
    output_dir: Path

    @property
    def uses_metadata(self) -> bool:
        return takes(target_of(self.fusion.get("head", self.fusion), "fusion"), "metadata_features")

    @property
    def is_ensemble(self) -> bool:
        return target_of(self.fusion, "fusion") is Ensemble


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


def ensemble_for(config: Config) -> Ensemble:
    settings = {key: value for key, value in config.fusion.items() if key not in _ABOUT_MEMBERS}
    ensemble = build(settings, "fusion")
    if ensemble.weights and len(ensemble.weights) != len(config.fusion["members"]):
        raise UserError(f"fusion.weights needs one number for each of the {len(config.fusion['members'])} members.")
    return ensemble


def member_configs(config: _Node) -> list[_Node]:
    """An ensemble's members are ordinary runs, which lets other ensembles reuse them."""
    fusion, trainer = config["fusion"], config["trainer"]
    with naming_keys("fusion.frozen_share"):
        share = TypeAdapter(Annotated[float, Field(ge=0, le=1)]).validate_python(fusion["frozen_share"])
    stages = trainer | {"freeze_epochs": trainer["freeze_epochs"] or round(share * trainer["max_epochs"])}
    return [
        config | {"backbone": member, "fusion": fusion["head"], "trainer": stages, "split": split}
        for split in _member_splits(config)
        for member in fusion["members"]
    ]


def _member_splits(config: _Node) -> list[_Node]:
    """The ensemble's own comes first."""
    split = config["split"]
    with naming_keys("fusion.over_folds"):
        if not TypeAdapter(bool).validate_python(config["fusion"]["over_folds"]):
            return [split]
    if split.get("fold") is None or target_of(split, "split") is KFoldSplit:
        raise UserError(
            "fusion.over_folds needs folds that share their test images. Pass split=official, or "
            "fusion.over_folds=false."
        )
    if config["data"].get("inputs"):
        raise UserError("Each fold would encode data.inputs differently. Remove them, or fusion.over_folds.")
    return [split | {"fold": (split["fold"] + step) % split["folds"]} for step in range(split["folds"])]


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
    branches = [build(node, "fusion.optimizers") for node in config.fusion.get("optimizers", [])]
    optimizer, schedule = build(config.optimizer, "optimizer", branches=branches), build(config.schedule, "schedule")
    torch.manual_seed(config.seed)
    model = build_model(config.backbone, config.fusion, config.image_size, len(cohort.classes), data.metadata_features)
    module = LesionModule(model, loss, optimizer, schedule, config.seed)
    trainer.check(module, data)
    return trainer, module, data
