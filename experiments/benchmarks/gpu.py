"""The GPU path: checks that it computes what the CPU does, then times it with and without compiling."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import torch

from experiments.benchmarks import plain
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row
from experiments.benchmarks.training import assembled, ceiling, epoch_seconds, run_script
from skinlab.training import Hardware

_CASES = ("densenet161", 256, 8, 2_000, {"plain": 4, "tuned": 2}), ("resnet50", 224, 256, 20_480, {"ceiling": 0.9})


def check_against_cpu(inputs: Inputs, accelerator: str = "cuda") -> None:
    """A few steps of SGD from the same weights must move the predictions alike."""
    settings = "image_size=64", "batch_size=16", "trainer.max_epochs=2", "trainer.precision=32-true", "optimizer=sgd"

    def trained(*overrides: str) -> np.ndarray:
        trainer, module, data = assembled(inputs.data_set(100), *settings, "trainer.monitor=loss", *overrides)
        trainer.fit(module, data)
        return trainer.predict(module, data)

    expected = trained("trainer.accelerator=cpu", "optimizer.lr=1e-3")
    learnt = np.abs(expected - trained("trainer.accelerator=cpu", "optimizer.lr=1e-12")).max()
    for compiled in False, True:
        found = trained(f"trainer.accelerator={accelerator}", "optimizer.lr=1e-3", f"trainer.compile={compiled}")
        np.testing.assert_allclose(found, expected, atol=learnt / 4, err_msg=f"with trainer.compile={compiled}")


def gpu(inputs: Inputs) -> Iterator[Row]:
    if not torch.cuda.is_available():
        print("No CUDA GPU, so its rows are not measured.")
        return
    check_against_cpu(inputs)
    hardware = Hardware.detect("cuda")
    for backbone, size, batch, images, targets in _CASES:
        folder, steps = inputs.data_set(images + 4, held_out=4 / images), images // batch
        script = plain.Script(str(folder / "labels.csv"), backbone, False, size, batch, 2, hardware.workers)
        settings = f"backbone={backbone}", f"image_size={size}", f"batch_size={batch}", "trainer.max_epochs=2"
        baselines = {}
        for name, each in ("plain", script), ("tuned", replace(script, tuned=True, precision=hardware.precision)):
            first, second = run_script(inputs, each)["history"]
            baselines[name] = second["time"] - first["time"]
        _, module, data = assembled(folder, *settings)
        baselines["ceiling"] = steps * min(ceiling(module, data, hardware, 30, compiled) for compiled in (False, True))
        ours = {c: epoch_seconds(inputs, *assembled(folder, *settings, f"trainer.compile={c}")) for c in (False, True)}
        for compiled, name in product(ours, baselines):
            work = f"GPU epoch of {backbone} at {size} px, batch {batch}, trainer.compile={compiled}"
            rate = f"{images / ours[compiled]:,.0f} images/s"
            yield Row(work, name, ours[compiled], baselines[name], targets.get(name), rate)
