"""Starting up, and predicting."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import joblib
import timm

import skinlab as package
from experiments.benchmarks import plain
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row, fastest, python, skinlab
from experiments.benchmarks.training import on


def startup(inputs: Inputs) -> Iterator[Row]:
    commands = {
        "skinlab --help": partial(skinlab, "--help"),
        "python -m skinlab.train --help": partial(python, "-m", "skinlab.train", "--help"),
        "A mistyped option": partial(python, "-m", "skinlab.train", "backbone=resnet19", exit_code=1),
        "A mistyped key": partial(python, "-m", "skinlab.train", "trainer.max_epoch=1", exit_code=1),
    }
    imports = fastest({"imports": partial(python, "-c", "import lightning, timm")})["imports"]
    for name, seconds in fastest(commands).items():
        yield Row(name, "importing Lightning and timm", seconds, imports, remark="the target is 1 s")


def trained_run(inputs: Inputs, *overrides: str) -> Path:
    folder = inputs.new_folder()
    skinlab("train", *on(inputs.data_set(60)), "trainer.max_epochs=1", f"output_dir={folder}", *overrides)
    return next(folder.glob("*/metrics.json")).parent


def predict(inputs: Inputs) -> Iterator[Row]:
    """Both sides have their model loaded, and compute in float32 on the CPU."""
    model = package.load(trained_run(inputs), device="cpu")
    network = timm.create_model("resnet18", num_classes=2).eval()
    for kind, images, size in ("ham10000_original", 400, "600x450"), ("large", 40, "2 to 24 megapixels"):
        folder = inputs.data_set(images, kind)
        paths = sorted(map(str, folder.glob("*.jpg")))
        loops: dict[str, Callable[[], object]] = {
            str(workers): partial(plain.predict, network, paths, 224, workers) for workers in (0, joblib.cpu_count())
        }
        times = fastest({"ours": partial(model.predict, folder), **loops}, rounds=2)
        ours = times.pop("ours")
        yield Row(f"Predicting {images} images of {size}, ResNet-18", "plain torch loop", ours, min(times.values()), 2)
        singly = {"ours": model.predict, "plain": plain.one_at_a_time(network, 224)}
        times = fastest({name: partial(_each, function, paths[:20]) for name, function in singly.items()})
        yield Row(f"Predicting one image of {size}", "plain torch", times["ours"] / 20, times["plain"] / 20, 2)


def _each(function: Callable, paths: list[str]) -> None:
    for path in paths:
        function(path)
