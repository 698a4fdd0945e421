"""Data sets of real-size images, made from a few samples."""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

_QUALITY = {"ham10000_original": 100, "large": 90}


def existing_folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


@dataclass(frozen=True)
class Inputs:
    samples: Path
    scratch: Path

    def sample_files(self, kind: str) -> list[Path]:
        return sorted((self.samples / kind).glob("*.jpg"))

    def data_set(self, images: int, kind: str = "ham10000_original", held_out: float = 0.3) -> Path:
        """A folder with `labels.csv`. Each image is a sample, shifted so that no two files are the same."""
        folder = self.scratch / f"{kind}-{images}-{held_out}"
        if folder.exists():
            return folder
        folder.mkdir()
        samples = [np.asarray(cv2.imread(str(file))) for file in self.sample_files(kind)]
        paths = [str(folder / f"{index:06}.jpg") for index in range(images)]

        def write(index: int) -> None:
            shifted = np.roll(samples[index % len(samples)], divmod(index // len(samples), 50), axis=(0, 1))
            cv2.imwrite(paths[index], shifted, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY[kind]])

        with ThreadPoolExecutor() as pool:
            list(pool.map(write, range(images)))
        each = round(images * held_out / 2)
        split = ["val"] * each + ["test"] * each + ["train"] * (images - 2 * each)
        labels = np.resize(["nevus", "melanoma", "nevus"], images)
        pd.DataFrame({"path": paths, "label": labels, "split": split}).to_csv(folder / "labels.csv", index=False)
        return folder

    def epoch_of(self, images: int) -> Path:
        """So many training images, and next to none held out."""
        return self.data_set(images + 4, held_out=4 / images)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def empty_the_cache(self) -> None:
        os.environ["SKINLAB_CACHE"] = str(self.new_folder())
