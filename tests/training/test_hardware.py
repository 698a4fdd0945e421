import subprocess
from pathlib import Path

import pytest
import torch

from skinlab.errors import UserError
from skinlab.training import Hardware, hardware
from tests.helpers import tiny


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def pretend(cuda=False, mps=False, gpu_bf16=False, flags="avx2", cores=2):
        description = tmp_path / "cpuinfo"
        if flags:
            description.write_text(f"flags\t: fpu {flags} sse\n")
        monkeypatch.setattr(hardware, "Path", lambda path: description if path == "/proc/cpuinfo" else Path(path))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(
            torch.cuda, "is_bf16_supported", lambda including_emulation=True: gpu_bf16 or including_emulation
        )
        monkeypatch.setattr(hardware.joblib, "cpu_count", lambda: cores)

    return pretend


@pytest.fixture
def driver(monkeypatch):
    def listing(text):
        monkeypatch.setattr(hardware.shutil, "which", lambda name: name if name == "nvidia-smi" else None)
        run = subprocess.run
        monkeypatch.setattr(
            subprocess,
            "run",
            lambda command, **options: (
                subprocess.CompletedProcess(command, 0, text) if command[0] == "nvidia-smi" else run(command, **options)
            ),
        )

    return listing


@pytest.mark.parametrize(
    ("parts", "accelerator", "precision", "workers"),
    [
        ({}, "cpu", "32-true", 0),
        ({"flags": "avx512f avx512_vnni", "cores": 16}, "cpu", "32-true", 2),
        ({"flags": "avx512f avx512_bf16"}, "cpu", "bf16-mixed", 0),
        ({"flags": None}, "cpu", "32-true", 0),
        ({"mps": True, "flags": None, "cores": 8}, "mps", "32-true", 7),
        ({"cuda": True, "cores": 1}, "cuda", "16-mixed", 0),
        ({"cuda": True, "gpu_bf16": True, "cores": 64}, "cuda", "bf16-mixed", 12),
    ],
)
def test_settings_follow_the_machine(machine, parts, accelerator, precision, workers):
    machine(**parts)
    chosen = Hardware.detect()
    assert (chosen.accelerator, chosen.precision, chosen.workers) == (accelerator, precision, workers)
    assert (chosen.memory_format == torch.channels_last) == (accelerator != "mps")


def test_what_the_user_asks_for_wins(machine):
    machine(cuda=True, gpu_bf16=True)
    assert Hardware.detect("cpu") == Hardware("cpu", "32-true")
    assert Hardware.detect(precision="32-true") == Hardware("cuda", "32-true")


@pytest.mark.parametrize(("asked", "message"), [(("mps",), "cannot use mps"), (("cpu", "16-mixed"), "needs a GPU")])
def test_what_the_machine_lacks_is_refused(machine, asked, message):
    machine()
    with pytest.raises(UserError, match=message):
        Hardware.detect(*asked)


@pytest.mark.parametrize(("build", "cause"), [(None, "CPU-only build"), ("13.0", "CUDA 13.0 needs a newer driver")])
def test_asking_for_an_unusable_gpu_names_the_cause(machine, driver, monkeypatch, build, cause):
    machine()
    driver("GPU 0: NVIDIA A100")
    monkeypatch.setattr(torch.version, "cuda", build)
    with pytest.raises(UserError, match=cause):
        Hardware.detect("cuda")


def test_a_driver_without_a_gpu_is_no_news(machine, driver):
    machine()
    driver("No devices were found")
    assert hardware.unused_gpu() is None


def test_a_run_points_out_an_unusable_gpu_and_trains_without_bf16(skinlab, machine, driver):
    machine()
    driver("GPU 0: NVIDIA A100")
    outcome = skinlab("train", *tiny())
    assert outcome.code == 0
    assert "an NVIDIA GPU that torch cannot use" in outcome.out
    assert "precision 32-true" in outcome.out
