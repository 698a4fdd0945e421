"""Runs the plain script, and times the bare training step."""

import json
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
import torch

from experiments.benchmarks import plain
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import python, timed
from skinlab.training import Hardware, LesionDataModule, LesionModule
from skinlab.training.hardware import keep_freed_memory


def run_script(inputs: Inputs, script: plain.Script) -> dict[str, Any]:
    """In a process of its own, as its user would, and untouched by skinlab's settings."""
    answer, seconds = _ask(inputs, "train", script)
    return answer | {"seconds": seconds}


def with_best_workers(inputs: Inputs, script: plain.Script, rows: pd.DataFrame | None = None) -> plain.Script:
    """Chosen on a short epoch, of generated data unless there are `rows` to draw from."""
    images = script.batch_size * (12 if script.accelerator == "cpu" else 80)
    if rows is None:
        table = inputs.epoch_of(images) / "labels.csv"
    else:
        rows.sample(frac=1, random_state=0).head(images).to_csv(table := inputs.new_folder() / "trial.csv")
    return replace(script, workers=_ask(inputs, "best_workers", replace(script, table=str(table), epochs=1))[0])


def _ask(inputs: Inputs, task: str, script: plain.Script) -> tuple[Any, float]:
    result = inputs.new_folder() / "result.json"
    usage = python(plain.__file__, task, json.dumps(asdict(script)), result)
    return json.loads(result.read_text()), usage.seconds


def ceiling(
    module: LesionModule, data: LesionDataModule, hardware: Hardware, steps: int, compiled: bool = False
) -> float:
    """Seconds for one bare training step, on a batch that is already on the device and normalised."""
    keep_freed_memory()
    torch.compiler.reset()
    device = torch.device(hardware.accelerator)
    backbone: Any = module.model.backbones[0]
    network = torch.nn.Sequential(backbone.network, torch.nn.Linear(backbone.width, 2)).train()
    network.to(device).to(memory_format=hardware.memory_format)
    forward = torch.compile(network, mode="reduce-overhead", dynamic=False) if compiled else network
    optimizer = torch.optim.AdamW(network.parameters(), 1e-5, fused=True)
    images = torch.randn(data.batch_size, 3, data.image_size, data.image_size)
    images = images.to(device, memory_format=hardware.memory_format)
    targets = torch.arange(len(images), device=device) % 2

    def train(steps: int) -> None:
        for _ in range(steps):
            with hardware.autocast():
                loss = torch.nn.functional.cross_entropy(forward(images), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss.item()

    train(3)
    return timed(lambda: train(steps)) / steps
