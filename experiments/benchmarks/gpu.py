"""The GPU path: checks that it computes what the CPU does, then times it with and without compiling."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from experiments.benchmarks import plain
from experiments.benchmarks.baselines import ceiling, run_script, with_best_workers
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row
from experiments.benchmarks.training import assembled, epoch_seconds
from skinlab.data.demo import write_demo
from skinlab.training import Hardware


class Case(NamedTuple):
    backbone: str
    size: int
    batch: int
    images: int
    targets: dict[str, float]


CASES = (
    Case("densenet161", size=256, batch=8, images=2_000, targets={"plain": 4, "tuned": 2}),
    Case("resnet50", size=224, batch=256, images=51_200, targets={"ceiling": 0.9}),
)


def check_against_cpu(inputs: Inputs, accelerator: str = "cuda") -> None:
    """In float32, a few steps of SGD from the same weights must move the predictions alike, also after a thaw."""
    settings = ["image_size=64", "batch_size=16", "trainer.precision=32-true", "optimizer=sgd"]
    settings += "trainer.max_epochs=3", "trainer.freeze_epochs=1"

    def trained(*overrides: str) -> np.ndarray:
        trainer, module, data = assembled(inputs.data_set(100), *settings, "trainer.monitor=loss", *overrides)
        trainer.fit(module, data)
        return trainer.predict(module, data)

    expected = trained("trainer.accelerator=cpu", "optimizer.lr=1e-3")
    learnt = np.abs(expected - trained("trainer.accelerator=cpu", "optimizer.lr=1e-12")).max()
    for compiled in False, True, True:  # the second compiled job reuses the first one's graphs
        found = trained(f"trainer.accelerator={accelerator}", "optimizer.lr=1e-3", f"trainer.compile={compiled}")
        np.testing.assert_allclose(found, expected, atol=learnt / 4, err_msg=f"with trainer.compile={compiled}")


def check_learning(inputs: Inputs, accelerator: str = "cuda") -> None:
    """Mixed precision and AdamW, the defaults, follow another path than the CPU's. They must still learn."""
    write_demo(folder := inputs.new_folder(), 400)
    for compiled in False, True:
        settings = "image_size=32", "trainer.max_epochs=10", f"trainer.accelerator={accelerator}"
        trainer, module, data = assembled(folder, *settings, f"trainer.compile={compiled}")
        trainer.fit(module, data)
        auroc = max(epoch["val_auroc_macro"] for epoch in module.history)
        assert auroc > 0.8, f"an AUROC of {auroc:.2f} with trainer.compile={compiled}"


def gpu(inputs: Inputs) -> Iterator[Row]:
    if not torch.cuda.is_available():
        print("No CUDA GPU, so its rows are not measured.")
        return
    check_against_cpu(inputs)
    check_learning(inputs)
    for case in CASES:
        yield from measure(inputs, case, Hardware.detect("cuda"))


def measure(inputs: Inputs, case: Case, hardware: Hardware) -> Iterator[Row]:
    folder = inputs.epoch_of(case.images)
    table, device = str(folder / "labels.csv"), hardware.accelerator
    script = plain.Script(table, case.backbone, image_size=case.size, batch_size=case.batch, accelerator=device)
    baselines = {
        name: run_script(inputs, replace(with_best_workers(inputs, each), epochs=2))["epoch_seconds"]
        for name, each in {"plain": script, "tuned": replace(script, tuned=True, precision=hardware.precision)}.items()
    }
    settings = [f"backbone.name={case.backbone}", f"image_size={case.size}", f"batch_size={case.batch}"]
    settings += "trainer.max_epochs=2", f"trainer.accelerator={device}"
    _, module, data = assembled(folder, *settings)
    step = min(ceiling(module, data, hardware, 30, compiled) for compiled in (False, True))
    baselines["ceiling"] = step * (case.images // case.batch)
    for compiled in False, True:
        ours = epoch_seconds(inputs, *assembled(folder, *settings, f"trainer.compile={compiled}"))
        work = f"GPU epoch of {case.backbone} at {case.size} px, batch {case.batch}, trainer.compile={compiled}"
        for name, theirs in baselines.items():
            yield Row(work, name, ours, theirs, case.targets.get(name), f"{case.images / ours:,.0f} images/s")
