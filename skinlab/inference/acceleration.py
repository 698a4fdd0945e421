"""A faster twin of a backbone, for prediction alone. It gives the same features, to within float32 rounding."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

from skinlab.models import Backbone

_NO_ACTIVATION: Any = "none", [], ""


def accelerated(backbone: Backbone) -> Backbone:
    """The backbone itself stays as it was trained, which heat maps and export need."""
    if any(layer._forward_hooks or layer._forward_pre_hooks for layer in backbone.modules()):
        return backbone  # a twin's hooks would write to the original
    try:
        twin = deepcopy(backbone, {id(weight): weight for weight in backbone.parameters()})  # they share the weights
    except Exception:  # a user's own network may hold anything
        return backbone
    if any(type(layer) is nn.BatchNorm2d for layer in twin.modules()):
        with suppress(Exception):  # batch norm stays in a network that torch cannot trace
            twin.network = fuse(twin.network, inplace=True).to(memory_format=torch.channels_last)
    if twin.mean.is_cpu and has_onednn():
        _use_onednn(twin)
    return twin


def has_onednn() -> bool:
    """On x86, and with the operators that `torch.compile` emits, which are not part of torch's public interface."""
    operators = "_reorder_convolution_weight", "_convolution_pointwise", "_linear_pointwise"
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and all(hasattr(torch.ops.mkldnn, name) for name in operators)


def _use_onednn(backbone: Backbone) -> None:
    """Layers keep their attributes, which a network may read. A subclass may compute anything, so it is left alone."""
    for layer in backbone.modules():
        if type(layer) is nn.Conv2d and layer.padding_mode == "zeros" and not isinstance(layer.padding, str):
            layer.__class__ = _PackedConv2d
        elif type(layer) is nn.Linear:
            layer.__class__ = _OneDnnLinear


def _is_plain_float32(values: Tensor) -> bool:
    return values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


class _PackedConv2d(nn.Conv2d):
    """Keeps its weights in oneDNN's layout. torch would rearrange them in every call."""

    _packed: tuple[object, Tensor | None] = None, None

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim != 4 or not _is_plain_float32(input):
            return super().forward(input)
        geometry = self.padding, self.stride, self.dilation, self.groups
        # The layout depends on these, and converting from a wrong one is several times slower than not packing.
        work = input.shape, torch.get_num_threads()
        packed_for, weight = self._packed
        if packed_for != work:
            weight = torch.ops.mkldnn._reorder_convolution_weight(self.weight, *geometry, input.shape)
            self._packed = work, weight
        return torch.ops.mkldnn._convolution_pointwise(input, weight, self.bias, *geometry, *_NO_ACTIVATION)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_packed": (None, None)}  # packed weights cannot be pickled


class _OneDnnLinear(nn.Linear):
    """Like `DenseAsConvolution`, it avoids MKL. It has no gradient, but is fast for a single image too."""

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim < 3 or not _is_plain_float32(input):  # one row per image is bound by memory either way
            return super().forward(input)
        return torch.ops.mkldnn._linear_pointwise(input, self.weight, self.bias, *_NO_ACTIVATION)
