"""Hair removal, the image cache and the loader."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import patch

import cv2
import joblib
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from experiments.benchmarks import oracles, plain
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row, fastest
from experiments.benchmarks.training import assembled
from skinlab.data import ImageCache
from skinlab.data.images import inspect_images
from skinlab.files import digest
from skinlab.preprocessing import Preprocessing, remove_hair
from skinlab.preprocessing.hair import hair_mask


def _sparse_solve(rgb: NDArray) -> NDArray:
    """With the same fast morphology as ours, so that only the solver differs."""
    mask = hair_mask(rgb)
    return np.dstack([oracles.laplace_fill(rgb[..., channel], mask[..., channel]) for channel in range(3)])


def _on_each(work: Callable, items: list) -> Callable[[], object]:
    return lambda: [work(item) for item in items]


def hair(inputs: Inputs) -> Iterator[Row]:
    cv2.setNumThreads(1)
    methods = {"ours": remove_hair, "sparse solve": _sparse_solve, "black-hat and Telea": plain.usual_hair_removal}
    for kind, described in ("ham10000_original", "ordinary images"), ("hairy", "the hairiest images"):
        images = [plain.read(str(file)) for file in inputs.sample_files(kind)]
        times = fastest({name: _on_each(method, images) for name, method in methods.items()}, rounds=2)
        ours = times.pop("ours") / len(images)
        for (name, seconds), target in zip(times.items(), (6, 2), strict=True):
            yield Row(f"Hair removal at 600x450, one core, {described}", name, ours, seconds / len(images), target)


def cache(inputs: Inputs) -> Iterator[Row]:
    table = pd.read_csv(inputs.data_set(40, "large") / "labels.csv")
    table["content"] = [digest(np.fromfile(path, np.uint8).tobytes()) for path in table["path"]]

    def ours(cores: int) -> None:
        inputs.empty_the_cache()
        with patch("joblib.cpu_count", return_value=cores):
            ImageCache(table, Preprocessing())

    def in_full() -> None:
        with ThreadPoolExecutor(cores) as pool:
            list(
                pool.map(lambda path: cv2.resize(plain.read(path), (256, 256), None, 0, 0, cv2.INTER_AREA), table.path)
            )

    def checking() -> None:
        inputs.empty_the_cache()
        inspect_images(table["path"])

    cores = joblib.cpu_count()
    times = fastest({"ours": partial(ours, cores), "one core": partial(ours, 1), "full": in_full, "check": checking})
    work = "Cache build from 40 JPEGs of 2 to 24 megapixels"
    baseline = "full decoding and resizing on all cores"
    yield Row(work, baseline, times["ours"], times["full"], 5)
    yield Row(work, "skinlab on one core", times["ours"], times["one core"])
    yield Row(f"{work}, with the check of new files", baseline, times["ours"] + times["check"], times["full"], 5)


def loader(inputs: Inputs) -> Iterator[Row]:
    """The baselines also normalise, which skinlab leaves to the device."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    folder = inputs.data_set(500)
    *_, data = assembled(folder, "image_size=224", "workers=0")
    batches, rows = data.train_dataloader(), pd.read_csv(folder / "labels.csv").assign(target=0)
    images = len(batches) * data.batch_size
    contenders: dict[str, Callable[[], object]] = {"ours": partial(deque, batches, 0)}
    for name in "plain", "tuned":
        theirs = plain.Images(rows.head(images), plain.Script("", image_size=224, tuned=name == "tuned"), True)
        contenders[name] = partial(deque, plain.DataLoader(theirs, data.batch_size), 0)
    times = fastest(contenders)
    for name in "plain", "tuned":
        rate = f"{images / times['ours']:,.0f} images/s"
        yield Row("Loading and augmenting at 224 px, one core", name, times["ours"], times[name], remark=rate)
