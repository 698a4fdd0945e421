"""Small data and short runs, for tests that go through the real commands."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

TINY = {
    "backbone.name": "test_resnet",
    "backbone.pretrained": "false",
    "data.images": 60,
    "image_size": 32,
    "cache_size": 40,
    "batch_size": 8,
    "trainer.max_epochs": 1,
    "trainer.precision": "32-true",  # so that a test computes the same with and without bf16
}


def tiny(*overrides):
    """Overrides for a run of about a second. The given ones replace those of the same key."""
    given = {str(text).partition("=")[0].lstrip("+") for text in overrides}
    if given & {"backbone", "fusion.members"}:
        given.add("backbone.name")
    if "fusion=metadata_only" in overrides:
        given |= {"backbone.name", "backbone.pretrained"}
    if "data" in given:
        given.add("data.images")
    return [*(f"{key}={value}" for key, value in TINY.items() if key not in given), *map(str, overrides)]


def train_tiny(output_dir, *overrides):
    """Trains without a command line, for fixtures that several tests share. Returns the `Run`."""
    from skinlab.workflows.jobs import compose_jobs
    from skinlab.workflows.planning import plan_jobs
    from skinlab.workflows.train import train

    return train(plan_jobs(compose_jobs(tiny(f"output_dir={output_dir}", *overrides)))[0])


def only_run(folder):
    from skinlab.runs import Run

    (config,) = Path(folder).glob("*/config.yaml")
    return Run(config.parent)


def write_image(path, seed=0, size=(24, 18)):
    """Noise, so that no two seeds give the same file."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)).save(path)
    return path


def write_data_set(folder, rows=24, **columns):
    """A user's own folder: `images/img_00.jpg`... and `labels.csv`. A column of None is left out."""
    folder = Path(folder)
    names = [f"img_{row:02}" for row in range(rows)]
    for row, name in enumerate(names):
        write_image(folder / "images" / f"{name}.jpg", row)
    table = {"image": names, "label": [("nevus", "melanoma")[row % 2] for row in range(rows)]} | columns
    pd.DataFrame({name: cells for name, cells in table.items() if cells is not None}).to_csv(
        folder / "labels.csv", index=False
    )
    return folder
