"""Vectors that lie close together for duplicates. Each embedder gives images x views x numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from skinlab.audit.features import Features, central_square
from skinlab.files import digest
from skinlab.models.backbones import Backbone
from skinlab.preprocessing.pixels import resize

NETWORK_SIDE = 112


class RingEmbedder:
    """Finds copies, and needs no weights: the spectra of rings around the centre survive flips and any turn."""

    name = identity = "rings"
    views = 2
    candidates = 2

    def __call__(self, images: Sequence[Features]) -> NDArray:
        # A turned copy keeps the central square, and a squashed one the whole frame.
        squares = [(central_square(image.grey, 1, 48), resize(image.grey, 48, 48)) for image in images]
        return np.array([[_ring_spectra(square) for square in views] for views in squares])


def _ring_spectra(square: NDArray) -> NDArray:
    smooth = cv2.GaussianBlur(square.astype(np.float32), (0, 0), 1)
    centre = (len(square) - 1) / 2
    rings = cv2.warpPolar(smooth, (16, 64), (centre, centre), centre, cv2.INTER_LINEAR)  # angle x radius
    return np.sqrt(abs(np.fft.rfft(rings - rings.mean(), axis=0)[:12])).ravel()


@dataclass(frozen=True)
class NetworkEmbedder:
    """Finds second photographs. They often differ in magnification, so each image is seen at three."""

    backbone: Backbone
    device: str = "cpu"
    dtype: torch.dtype = torch.float32

    zooms: ClassVar = 1, 2 / 3, 4 / 9
    name: ClassVar = "network"
    views: ClassVar = len(zooms)
    candidates: ClassVar = 8

    @cached_property
    def identity(self) -> str:
        weights = {name: value.cpu().contiguous() for name, value in self.backbone.state_dict().items()}
        return digest(safetensors.torch.save(weights))

    @torch.no_grad()
    def __call__(self, images: Sequence[Features]) -> NDArray:
        views = np.stack([central_square(image.rgb, zoom, NETWORK_SIDE) for image in images for zoom in self.zooms])
        batch = torch.from_numpy(views).to(self.device).permute(0, 3, 1, 2)  # channels last
        with torch.autocast(self.device, self.dtype, enabled=self.dtype != torch.float32):
            vectors = self.backbone.to(self.device).eval()(batch)
        return vectors.float().cpu().numpy().reshape(len(images), self.views, -1)


Embedder = RingEmbedder | NetworkEmbedder
