"""Epochs, frozen backbones and sweeps on a CPU. Weights are random, which does not change the arithmetic's cost."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import joblib
import lightning
import torch

from experiments.benchmarks import plain
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row, fastest, python, skinlab, timed
from skinlab.training import Hardware, LesionDataModule, LesionModule, Trainer
from skinlab.training.hardware import Precision, keep_freed_memory
from skinlab.workflows.assembly import assemble
from skinlab.workflows.jobs import compose_jobs
from skinlab.workflows.planning import plan_jobs


def on(folder: Path) -> list[str]:
    return ["data=local", f"data.root={folder}", "backbone.pretrained=false"]


def assembled(folder: Path, *overrides: str) -> tuple[Trainer, LesionModule, LesionDataModule]:
    (plan,) = plan_jobs(compose_jobs([*on(folder), *overrides]))
    return assemble(plan.config, plan.cohort)


def run_script(inputs: Inputs, script: plain.Script) -> dict[str, Any]:
    """In a process of its own, as its user would, and untouched by skinlab's settings."""
    result = inputs.new_folder() / "result.json"
    usage = python(plain.__file__, json.dumps(asdict(script)), result)
    return json.loads(result.read_text()) | {"seconds": usage.seconds}


def with_best_workers(inputs: Inputs, script: plain.Script) -> plain.Script:
    """Chosen on a short epoch."""
    trial = replace(script, table=str(inputs.data_set(4 * script.batch_size + 4, held_out=0) / "labels.csv"), epochs=1)
    counts = {0, joblib.cpu_count()}
    return replace(
        script, workers=min(counts, key=lambda n: run_script(inputs, replace(trial, workers=n))["fit_seconds"])
    )


def ceiling(
    module: LesionModule, data: LesionDataModule, hardware: Hardware, steps: int, compiled: bool = False
) -> float:
    """Seconds for one bare training step, on a batch that is already on the device and normalised."""
    keep_freed_memory()
    device = torch.device(hardware.accelerator)
    backbone: Any = module.model.backbones[0]
    network = torch.nn.Sequential(backbone.network, torch.nn.Linear(backbone.width, 2)).train()
    network.to(device).to(memory_format=hardware.memory_format)
    forward = torch.compile(network, mode="reduce-overhead") if compiled else network
    optimizer = torch.optim.AdamW(network.parameters(), 1e-5, fused=True)
    images = torch.randn(data.batch_size, 3, data.image_size, data.image_size)
    images, targets = (
        images.to(device, memory_format=hardware.memory_format),
        torch.arange(len(images), device=device) % 2,
    )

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


class _EpochClock(lightning.Callback):
    def on_train_epoch_start(self, *_: Any, **__: Any) -> None:
        self.started = time.perf_counter()


def epoch_seconds(inputs: Inputs, trainer: Trainer, module: LesionModule, data: LesionDataModule) -> float:
    """Of the last epoch, with a warm image cache. The loader, Lightning and the checkpoint count."""
    clock = _EpochClock()
    trainer.fit(module, data, inputs.new_folder() / "resume.ckpt", [clock])
    return time.perf_counter() - clock.started


def _precisions() -> list[Precision]:
    return list(dict.fromkeys(["32-true", Hardware.detect("cpu").precision]))


def _against_ceiling(inputs: Inputs, steps: int, precision: Precision) -> Row:
    settings = "image_size=160", "trainer.max_epochs=1", "trainer.accelerator=cpu", f"trainer.precision={precision}"
    trainer, module, data = assembled(_epoch_of(inputs, steps), *settings)
    data.prepare_data()
    before = ceiling(module, data, trainer.hardware, 10)
    ours = epoch_seconds(inputs, trainer, module, data)
    bare = steps * (before + ceiling(module, data, trainer.hardware, 10)) / 2
    work = f"Epoch of {32 * steps:,} images, ResNet-18 at 160 px, {precision}"
    return Row(work, "ceiling", ours, bare, 0.95, f"{32 * steps / ours:.0f} images/s")


def _epoch_of(inputs: Inputs, steps: int) -> Path:
    return inputs.data_set(32 * steps + 4, held_out=4 / (32 * steps))


def epoch(inputs: Inputs) -> Iterator[Row]:
    script = with_best_workers(inputs, plain.Script(str(_epoch_of(inputs, 40) / "labels.csv")))
    plain_seconds = run_script(inputs, script)["fit_seconds"]
    for precision in _precisions():
        yield (row := _against_ceiling(inputs, 40, precision))
        tuned = run_script(inputs, replace(script, tuned=True, precision=precision, workers=0))["fit_seconds"]
        yield Row(row.work, "plain", row.seconds, plain_seconds, 2.5 if precision != "32-true" else None)
        yield Row(row.work, "tuned", row.seconds, tuned)


def long_epoch(inputs: Inputs) -> Iterator[Row]:
    """Nearer to a real epoch, in which the checkpoint and the first step count for less."""
    return (_against_ceiling(inputs, 128, precision) for precision in _precisions())


def frozen(inputs: Inputs) -> Iterator[Row]:
    folder = inputs.data_set(900)
    script = plain.Script(str(folder / "labels.csv"), image_size=224, epochs=10, only_flips=True, frozen=True)
    theirs = run_script(inputs, with_best_workers(inputs, script))["seconds"]
    inputs.empty_the_cache()
    stage = "augmentation=flips", "trainer.max_epochs=10", "trainer.freeze_epochs=10"
    command = "train", *on(folder), *stage, f"output_dir={inputs.new_folder()}"
    work = "Frozen ResNet-18 at 224 px, 900 images, 10 epochs, whole command"
    yield Row(f"{work}, from cold", "plain", skinlab(*command).seconds, theirs, 5)
    yield Row(f"{work}, with another loss", "plain", skinlab(*command, "loss=focal").seconds, theirs)


def sweep(inputs: Inputs) -> Iterator[Row]:
    folder = inputs.data_set(400)
    script = plain.Script(str(folder / "labels.csv"), image_size=128, epochs=3, hair_removal=True)
    script = with_best_workers(inputs, script)
    theirs = 12 * fastest({"plain": lambda: run_script(inputs, script)}, rounds=2)["plain"]
    inputs.empty_the_cache()
    settings = "preprocessing=hair_removal", "image_size=128", "trainer.max_epochs=3"
    grid = "-m", "loss=ce,weighted_ce,focal", "seed=0,1,2,3", f"output_dir={inputs.new_folder()}"
    ours = skinlab("train", *on(folder), *settings, *grid).seconds
    remark = "the baseline is 12 times the faster of two runs"
    yield Row("Sweep of 12 short runs with hair removal, from cold", "plain", ours, theirs, 3, remark)
