"""The device, and the fastest settings that are safe on it."""

import ctypes
import os
import platform
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Self

import joblib
import torch
from filelock import FileLock, Timeout

from skinlab.errors import UserError
from skinlab.files import cache_folder, digest

Accelerator = Literal["cpu", "cuda", "mps"]
Precision = Literal["32-true", "bf16-mixed", "16-mixed"]
_MAX_WORKERS = 12
_claims: list[object] = []  # held until the process ends


@dataclass(frozen=True)
class Hardware:
    accelerator: Accelerator
    precision: Precision

    @classmethod
    def detect(
        cls,
        accelerator: Accelerator | Literal["auto"] = "auto",
        precision: Precision | Literal["auto"] = "auto",
    ) -> Self:
        usable: list[Accelerator] = ["cpu"]
        if torch.backends.mps.is_available():
            usable.append("mps")
        if torch.cuda.is_available():
            usable.append("cuda")
        device = usable[-1] if accelerator == "auto" else accelerator
        if device not in usable:
            raise UserError(f"torch cannot use {device} here. {unused_gpu() or 'Remove trainer.accelerator.'}")
        if (device, precision) == ("cpu", "16-mixed"):
            raise UserError("trainer.precision=16-mixed needs a GPU. Use auto, 32-true or bf16-mixed.")
        return cls(device, _fastest_precision(device) if precision == "auto" else precision)

    @property
    def memory_format(self) -> torch.memory_format:
        """Apple's backward pass is unreliable with channels last."""
        return torch.contiguous_format if self.accelerator == "mps" else torch.channels_last

    def autocast(self) -> torch.autocast:
        half = torch.float16 if self.precision == "16-mixed" else torch.bfloat16
        return torch.autocast(self.accelerator, half, enabled=self.precision != "32-true")

    @property
    def workers(self) -> int:
        """On a CPU, loading costs a few percent of a step, and a worker would take a core from it."""
        cores = joblib.cpu_count()
        return min(_MAX_WORKERS, cores // 8 if self.accelerator == "cpu" else cores - 1)

    def __str__(self) -> str:
        names = {"cpu": f"CPU ({torch.get_num_threads()} threads)", "mps": "Apple GPU"}
        return f"{names.get(self.accelerator) or torch.cuda.get_device_name()}, precision {self.precision}"


def _fastest_precision(accelerator: Accelerator) -> Precision:
    if accelerator == "cuda":
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if accelerator == "cpu" and cpu_has_bf16() else "32-true"


def cpu_has_bf16() -> bool:
    """Without these instructions torch emulates bf16, which is far slower than float32."""
    description = Path("/proc/cpuinfo")
    return description.exists() and "avx512_bf16" in description.read_text()


def unused_gpu() -> str | None:
    """Advice, if the driver lists an NVIDIA GPU that torch cannot use."""
    tool = shutil.which("nvidia-smi")
    if not tool or torch.cuda.is_available():
        return None
    if "GPU 0" not in subprocess.run([tool, "-L"], capture_output=True, text=True).stdout:
        return None
    cause = (
        f"its build for CUDA {torch.version.cuda} needs a newer driver, or CUDA_VISIBLE_DEVICES hides the GPU"
        if torch.version.cuda
        else "it is a CPU-only build"
    )
    return f"This machine has an NVIDIA GPU that torch cannot use: {cause}. See https://pytorch.org/get-started."


@cache
def claim_gpu(count: int) -> int:
    """A GPU that no other skinlab process on this machine has, so that parallel jobs spread out."""
    for index in range(count if count > 1 else 0):
        visible = digest([platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), index])
        with suppress(Timeout):
            _claims.append(FileLock(cache_folder("locks") / visible).acquire(blocking=False))
            return index
    return os.getpid() % count


def keep_freed_memory() -> None:
    """glibc hands large freed tensors back to the kernel, and each step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
