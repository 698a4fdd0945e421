"""Float32 that means the same on every device."""

from contextlib import AbstractContextManager

import torch


def true_float32() -> AbstractContextManager:
    """Recent NVIDIA GPUs would otherwise round a convolution's inputs to TF32, which keeps 10 of the 23 bits."""
    return torch.backends.cudnn.flags(enabled=None, benchmark=None, deterministic=None, allow_tf32=False)
