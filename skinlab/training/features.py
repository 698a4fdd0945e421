"""A frozen backbone's features, computed once and shared by every run that has the same weights and images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from skinlab.files import cache_folder, digest, replacing, source_digest
from skinlab.models import Backbone, Classifier
from skinlab.own_code import own_code_digest
from skinlab.terminal import progress
from skinlab.training.hardware import Hardware


@dataclass(frozen=True)
class FeatureCache:
    model: Classifier
    hardware: Hardware
    epochs: float
    """For how many, from the first, the backbones stay as they are."""

    def features(self, images_key: object, rows: int, loader: Callable[[], DataLoader]) -> NDArray[np.float32]:
        """Of all that `loader` gives. A part is computed whole, so that no result depends on what was cached before."""
        width = sum(cast(Backbone, backbone).width for backbone in self.model.backbones)
        path = cache_folder("features") / digest([self._model_key, images_key])
        if not path.exists() or path.stat().st_size != 4 * rows * width:
            self._write(path, rows, loader())
        return np.memmap(path, np.float32, "r", shape=(rows, width))

    @cached_property
    def _model_key(self) -> list[object]:
        backbones = self.model.backbones
        weights = [digest(value.cpu().numpy().tobytes()) for value in backbones.state_dict().values()]
        code = [
            source_digest(Path(__file__).parent),
            *(own_code_digest(cast(type, type(backbone))) for backbone in backbones),
        ]
        return [weights, repr(backbones), code, str(self.hardware), torch.__version__, timm.__version__]

    @torch.no_grad()
    def _write(self, path: Path, rows: int, batches: DataLoader) -> None:
        self.model.backbones.eval()
        device = next(self.model.parameters()).device
        with replacing(path) as scratch, scratch.open("wb") as file, progress("Computing features", rows) as advance:
            for images, *_ in batches:
                with self.hardware.autocast():
                    features = self.model.features(images.to(device, memory_format=self.hardware.memory_format))
                file.write(features.cpu().numpy().tobytes())
                advance(len(images))
