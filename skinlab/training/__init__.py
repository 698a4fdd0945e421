"""The LightningModule and LightningDataModule, and what runs them."""

from skinlab.training.augmentation import Augmentation
from skinlab.training.datamodule import LesionDataModule
from skinlab.training.hardware import Hardware
from skinlab.training.module import LesionModule
from skinlab.training.optimizers import Optimizer
from skinlab.training.schedules import Constant, Cosine, Plateau, Schedule
from skinlab.training.tracking import CsvLogger
from skinlab.training.trainer import Trainer
from skinlab.training.wandb_logger import WandbLogger

__all__ = [
    "Augmentation",
    "Constant",
    "Cosine",
    "CsvLogger",
    "Hardware",
    "LesionDataModule",
    "LesionModule",
    "Optimizer",
    "Plateau",
    "Schedule",
    "Trainer",
    "WandbLogger",
]
