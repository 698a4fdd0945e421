"""One run or bundle, ready to turn pixels and metadata into probabilities."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skinlab.building import build
from skinlab.data import MetadataEncoding
from skinlab.data.cohort import METADATA
from skinlab.errors import UserError
from skinlab.evaluation.priors import shifted
from skinlab.inference.acceleration import accelerated
from skinlab.inference.recipe import BUNDLE_RECIPE, Recipe
from skinlab.models import Backbone, Classifier
from skinlab.models.architecture import build_model
from skinlab.models.precision import true_float32
from skinlab.preprocessing import Preprocessing
from skinlab.preprocessing.pixels import Rgb, resize
from skinlab.runs import Run
from skinlab.runs.folder import reading


def is_model_folder(path: Path) -> bool:
    """Also an unfinished run's. A folder of images may well have a cohort.csv or a config.yaml of its own."""
    run = Run(path)
    is_started = run.config_file.is_file() and (path / "cohort.csv").is_file()
    return is_started or run.weights_file.is_file() or (path / BUNDLE_RECIPE).is_file()


class TrainedModel:
    """An ensemble has several networks, which share one input recipe. Any other model has one."""

    def __init__(self, folder: Path, recipe: Recipe, trust: bool, device: str) -> None:
        """Builds the networks, still without their weights."""
        if not trust:
            recipe.refuse_foreign_code(folder)
        self.folder, self.recipe, self.device = folder, recipe, _device(device)
        shapes = recipe.image_size, len(recipe.classes), len(recipe.metadata_features)
        try:
            steps = {name: build(node, f"preprocessing.steps.{name}") for name, node in recipe.steps.items()}
            self.preprocessing = Preprocessing(steps=steps, size=recipe.cache_size)
            self.encoding: MetadataEncoding = build(recipe.metadata, "metadata")
            with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random numbers
                networks = [build_model(network.backbone, network.fusion, *shapes) for network in recipe.networks]
        except UserError as error:
            raise UserError(f"The model that {folder} describes cannot be built. {error}") from None
        self.networks = nn.ModuleList(networks).eval().requires_grad_(False)
        self.networks.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def open(cls, folder: Path, trust: bool = False, device: str = "auto") -> Self:
        folder = folder.expanduser()
        if not (folder / BUNDLE_RECIPE).exists():
            return cls.of_run(Run.open(folder), trust, device)
        with reading(folder / BUNDLE_RECIPE):
            model = cls(folder, Recipe.of_bundle(folder), trust, device)
        _load_weights(model.networks, Run(folder).weights_file)
        return model

    @classmethod
    def of_run(cls, run: Run, trust: bool, device: str) -> Self:
        with reading(run.config_file):
            model = cls(run.folder, Recipe.of_run(run), trust, device)
        for network, member in zip(model.networks, run.members or [run], strict=True):
            _load_weights(network, member.weights_file)
        return model

    @property
    def classifiers(self) -> list[Classifier]:
        return cast(list[Classifier], list(self.networks))

    @property
    def uses_images(self) -> bool:
        return any(len(network.backbones) for network in self.classifiers)

    @property
    def fields(self) -> list[str]:
        """The metadata that can change the answer."""
        further = [*self.encoding.numbers, *self.encoding.categories]
        return [*self.recipe.metadata_fields, *further] if self.recipe.metadata_features else []

    def pixels(self, source: str | bytes) -> Rgb:
        """As training gives a held-out image to the network."""
        return resize(self.preprocessing(source), self.recipe.image_size, self.recipe.image_size)

    def features(self, rows: pd.DataFrame) -> NDArray[np.float32]:
        if not self.recipe.metadata_features:
            return np.zeros((len(rows), 0), np.float32)
        # The weights of a field that training never had are still the random ones that they started as.
        return self.encoding(without(rows, [name for name in METADATA if name not in self.fields]))

    def tensors(self, pixels: Sequence[Rgb], features: NDArray[np.float32]) -> tuple[Tensor, Tensor]:
        images = torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2)  # channels last, without a copy
        return images.to(self.device), torch.tensor(features, device=self.device)

    @torch.inference_mode()
    def probabilities(
        self, pixels: Sequence[Rgb], features: NDArray[np.float32], tta: bool = False, factors: NDArray | None = None
    ) -> NDArray:
        """In float32 up to the logits, like `predictions.csv`.

        `tta` averages the eight flips and quarter turns, and `factors` shift the prior.
        """
        images, metadata = self.tensors(pixels, features)
        views = [side.rot90(turns, (2, 3)) for side in (images, images.flip(3)) for turns in range(4)] if tta else []
        views = [view.contiguous(memory_format=torch.channels_last) for view in views or [images]]
        with true_float32():
            members = [
                np.mean([network(view, metadata).cpu().double().softmax(dim=1).numpy() for view in views], axis=0)
                for network in self._accelerated
            ]
        return self.recipe.ensemble(members if factors is None else [shifted(member, factors) for member in members])

    @cached_property
    def _accelerated(self) -> list[Classifier]:
        return [Classifier(map(accelerated, backbones_of(net)), net.head) for net in self.classifiers]


def backbones_of(network: Classifier) -> list[Backbone]:
    return cast(list[Backbone], list(network.backbones))


def without(rows: pd.DataFrame, fields: Sequence[str]) -> pd.DataFrame:
    """The rows as they would be if these fields were missing."""
    return rows.assign(**{name: np.nan if rows[name].dtype == float else "" for name in fields})


def _load_weights(module: nn.Module, file: Path) -> None:
    with reading(file):
        weights, wanted = safetensors.torch.load_file(file), module.state_dict()
        if {name: value.shape for name, value in weights.items()} != {name: v.shape for name, v in wanted.items()}:
            raise ValueError("its weights do not fit the model that the folder describes")
        if any(value.isnan().any() for value in weights.values()):
            raise ValueError("some weights are not numbers")
        module.load_state_dict(weights)


def _device(name: str) -> torch.device:
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    usable = list(dict.fromkeys(["auto", "cpu", best.type]))
    if name not in usable:
        raise UserError(f"torch cannot use the device {name!r} here. Choose from: {', '.join(usable)}.")
    return best if name == "auto" else torch.device(name)
