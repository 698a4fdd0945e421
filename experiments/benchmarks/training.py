"""Epochs, frozen backbones, sweeps and compiling on a CPU. Weights are random, which costs the same arithmetic."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from experiments.benchmarks import plain
from experiments.benchmarks.baselines import ceiling, run_script, with_best_workers
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row, fastest, skinlab
from skinlab.models import TimmBackbone
from skinlab.runs import Run
from skinlab.training import Hardware, LesionDataModule, LesionModule, Trainer
from skinlab.training.hardware import Precision, keep_freed_memory
from skinlab.workflows.assembly import assemble
from skinlab.workflows.jobs import compose_jobs
from skinlab.workflows.planning import plan_jobs

_ON_THE_CPU = "trainer.accelerator=cpu"


def on(folder: Path) -> list[str]:
    return ["data=local", f"data.root={folder}", "backbone.pretrained=false"]


def assembled(folder: Path, *overrides: str) -> tuple[Trainer, LesionModule, LesionDataModule]:
    (plan,) = plan_jobs(compose_jobs([*on(folder), *overrides]))
    return assemble(plan.config, plan.cohort)


def epoch_seconds(inputs: Inputs, trainer: Trainer, module: LesionModule, data: LesionDataModule) -> float:
    trainer.fit(module, data, inputs.new_folder() / "resume.ckpt", [clock := plain.EpochClock()])
    return clock.seconds


def epoch(inputs: Inputs) -> Iterator[Row]:
    """The second epoch on every side, so that none pays for starting up or for preparing its images."""
    steps = 48
    folder = inputs.epoch_of(32 * steps)
    script = plain.Script(str(folder / "labels.csv"), epochs=2)
    plain_seconds = run_script(inputs, with_best_workers(inputs, script))["epoch_seconds"]
    precisions: list[Precision] = list(dict.fromkeys([Hardware.detect("cpu").precision, "32-true"]))
    tuned = with_best_workers(inputs, replace(script, tuned=True, precision=precisions[0]))
    for precision in precisions:
        settings = "image_size=160", "trainer.max_epochs=2", f"trainer.precision={precision}"
        trainer, module, data = assembled(folder, *settings, _ON_THE_CPU)
        before = ceiling(module, data, trainer.hardware, 12)
        ours = epoch_seconds(inputs, trainer, module, data)
        bare = steps * min(before, ceiling(module, data, trainer.hardware, 12))
        work = f"Epoch of {32 * steps:,} images, ResNet-18 at 160 px, {precision}"
        yield Row(work, "ceiling", ours, bare, 0.95, f"{32 * steps / ours:.0f} images/s")
        yield Row(work, "plain", ours, plain_seconds, None if precision == "32-true" else 2.5)
        yield Row(work, "tuned", ours, run_script(inputs, replace(tuned, precision=precision))["epoch_seconds"])


def dense(inputs: Inputs) -> Iterator[Row]:
    """The two are the same code except on an AMD processor with AVX-512."""
    keep_freed_memory()
    backbone = TimmBackbone("convnext_tiny", 160, pretrained=False).to(memory_format=torch.channels_last)
    images = torch.rand(32, 160, 160, 3).movedim(-1, 1)
    times = fastest(
        {"ours": lambda: backbone(images).sum().backward(), "timm": lambda: backbone.network(images).sum().backward()}
    )
    work = "Forward and backward pass of ConvNeXt-Tiny at 160 px, float32"
    yield Row(work, "timm's network", times["ours"], times["timm"])


def frozen(inputs: Inputs) -> Iterator[Row]:
    folder = inputs.data_set(900)
    script = plain.Script(str(folder / "labels.csv"), image_size=224, epochs=10, only_flips=True, frozen=True)
    theirs = run_script(inputs, with_best_workers(inputs, script))["seconds"]
    inputs.empty_the_cache()
    stage = "augmentation=flips", "trainer.max_epochs=10", "trainer.freeze_epochs=10"
    command = "train", *on(folder), *stage, _ON_THE_CPU, f"output_dir={inputs.new_folder()}"
    work = "Frozen ResNet-18 at 224 px, 900 images, 10 epochs, whole command"
    yield Row(f"{work}, from cold", "plain", skinlab(*command).seconds, theirs, 5)
    yield Row(f"{work}, with another loss", "plain", skinlab(*command, "loss=focal").seconds, theirs)


def sweep(inputs: Inputs) -> Iterator[Row]:
    folder = inputs.data_set(400)
    script = plain.Script(str(folder / "labels.csv"), image_size=128, epochs=3, hair_removal=True)
    script = with_best_workers(inputs, script)
    theirs = 12 * fastest({"plain": lambda: run_script(inputs, script)}, rounds=2)["plain"]
    inputs.empty_the_cache()
    settings = "preprocessing=hair_removal", "image_size=128", "trainer.max_epochs=3", _ON_THE_CPU
    grid = "-m", "loss=ce,weighted_ce,focal", "seed=0,1,2,3", f"output_dir={inputs.new_folder()}"
    ours = skinlab("train", *on(folder), *settings, *grid).seconds
    remark = "the baseline is 12 times the faster of two runs"
    yield Row("Sweep of 12 short runs with hair removal, from cold", "plain", ours, theirs, 3, remark)


def compiling(inputs: Inputs) -> Iterator[Row]:
    """Each job is timed from its folder's first file to its last, which leaves out the imports and the image cache."""
    for variable in "TORCHINDUCTOR_CACHE_DIR", "TMPDIR":  # precompiled headers go to the second
        os.environ[variable] = str(inputs.new_folder())
    settings = *on(inputs.data_set(900)), "image_size=160", "trainer.max_epochs=3", _ON_THE_CPU

    def jobs(*overrides: str) -> list[float]:
        skinlab("train", "-m", *settings, *overrides, f"output_dir={(folder := inputs.new_folder())}")
        written = [[file.stat().st_mtime for file in run.folder.iterdir()] for run in Run.all_in(folder)]
        return [max(times) - min(times) for times in sorted(written, key=min)]

    first, second = jobs("seed=0,1")
    compiled = *jobs("seed=0,1", "trainer.compile=true"), *jobs("seed=2", "trainer.compile=true")
    names = "a sweep's first job", "its second job", "a job in a new process"
    for name, ours, theirs in zip(names, compiled, (first, second, first), strict=True):
        yield Row(f"Compiled ResNet-18 at 160 px, 900 images, 3 epochs: {name}", "not compiled", ours, theirs)
