"""Dense layers at full speed on AMD processors."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_FEWEST_IMAGES = 8  # below this, rearranging the weights costs more than it saves


def fastest_dense_layers(images: Tensor) -> AbstractContextManager:
    """torch gives float32 matrix products to MKL, which leaves AMD's AVX-512 unused, and convolutions to oneDNN."""
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing() or isinstance(images, torch.fx.Proxy)
    if is_traced or torch.is_autocast_enabled("cpu"):
        return nullcontext()
    pays = images.is_cpu and len(images) >= _FEWEST_IMAGES and _on_amd_with_avx512()
    return DenseAsConvolution() if pays else nullcontext()


@cache
def _on_amd_with_avx512() -> bool:
    is_wide = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_wide and "AMD" in torch.cpu.get_capabilities()["cpu_name"]


class DenseAsConvolution(TorchFunctionMode):
    """Computes a dense layer over many positions as the 1x1 convolution that it equals."""

    def __torch_function__(
        self, func: Callable, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        return (_linear if func is functional.linear else func)(*args, **(kwargs or {}))


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if input.ndim < 3:
        return functional.linear(input, weight, bias)
    one_row = input.reshape(len(input), 1, -1, input.shape[-1]).movedim(-1, 1)  # a column would take twice as long
    output = functional.conv2d(one_row, weight[:, :, None, None], bias)
    return output.movedim(1, -1).reshape(*input.shape[:-1], -1).contiguous()
