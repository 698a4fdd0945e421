"""`skinlab.load(run).predict(images)`"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from skinlab.data.images import on_all_cores
from skinlab.errors import UserError, some
from skinlab.evaluation.priors import Wanted
from skinlab.inference.images import Images, Named, as_file, named
from skinlab.inference.metadata import fields_of, metadata_for
from skinlab.inference.metadata_table import Metadata
from skinlab.inference.model import TrainedModel
from skinlab.preprocessing import UnreadableImage
from skinlab.preprocessing.pixels import Rgb
from skinlab.terminal import progress

_BATCH_ON_CPU, _BATCH_ON_GPU = 4, 64  # a small batch stays in the processor's cache


def load(
    run: str | os.PathLike[str], *more_runs: str | os.PathLike[str], trust: bool = False, device: str = "auto"
) -> "Predictor":
    """Opens a finished run or a bundle. Several are averaged.

    Nothing in the folder is executed. `trust=True` allows a run to name classes that are not skinlab's own.
    """
    return Predictor([TrainedModel.open(Path(folder), trust, device) for folder in (run, *more_runs)])


@dataclass(frozen=True)
class Predictor:
    models: Sequence[TrainedModel]

    def __post_init__(self) -> None:
        for other in self.models[1:]:
            if other.recipe.classes != self.classes:
                raise UserError(
                    f"Only runs with the same classes can be averaged, but {self.models[0].folder} has "
                    f"{some(self.classes, 12)} and {other.folder} has {some(other.recipe.classes, 12)}."
                )

    @property
    def classes(self) -> list[str]:
        return self.models[0].recipe.classes

    @property
    def fields(self) -> list[str]:
        """The metadata that the model uses."""
        return fields_of(self.models)

    def predict(
        self, images: Images, metadata: Metadata | None = None, *, tta: bool = False, prior: Wanted | None = None
    ) -> pd.DataFrame:
        """A row per image: `image_id`, `predicted`, and `p_<class>` for each class.

        `images` are files, folders, uint8 RGB arrays or PIL images: one, a list, or a dict from id to image.
        `metadata` is a table with an `image_id` column, as a file or a DataFrame, or a dict for one image.
        `tta` averages over the eight flips and quarter turns of each image.
        `prior` says how common the classes are among these images: `"uniform"`, `"training"`, or a dict of shares.
        """
        table, unreadable = self.predict_readable(*metadata_for(named(images), metadata, self.models), tta, prior)
        if unreadable:
            raise UserError(f"{len(unreadable):,} image(s) cannot be read: {some(unreadable, 5, '; ')}.")
        return table

    def predict_readable(
        self, images: Sequence[Named], rows: pd.DataFrame, tta: bool = False, prior: Wanted | None = None
    ) -> tuple[pd.DataFrame, list[str]]:
        """The table, and a line for each image that is not in it. `rows` is the images' checked metadata."""
        features = [model.features(rows) for model in self.models]
        factors = [None if prior is None else model.recipe.prior.factors(prior, self.classes) for model in self.models]
        probabilities, is_read = np.empty((len(images), len(self.classes))), np.zeros(len(images), bool)
        unreadable: list[str] = []
        size = _BATCH_ON_CPU if self.models[0].device.type == "cpu" else _BATCH_ON_GPU
        decoded = self.decoded(images, unreadable)
        while batch := dict(islice(decoded, size)):
            at = list(batch)
            by_model = zip(self.models, zip(*batch.values(), strict=True), features, factors, strict=True)
            answers = [model.probabilities(rgb, encoded[at], tta, shift) for model, rgb, encoded, shift in by_model]
            probabilities[at], is_read[at] = np.mean(answers, axis=0), True
        probabilities = probabilities[is_read]
        columns = {
            "image_id": [image.id for image, read in zip(images, is_read, strict=True) if read],
            "predicted": np.array(self.classes)[probabilities.argmax(axis=1)],
            **{f"p_{name}": probabilities[:, index] for index, name in enumerate(self.classes)},
        }
        return pd.DataFrame(columns), unreadable

    def decoded(self, images: Sequence[Named], unreadable: list[str]) -> Iterator[tuple[int, list[Rgb]]]:
        """Each readable image's position, and its pixels for each model. Threads decode while the caller works."""
        results = on_all_cores(self._pixels, images) if len(images) > 1 else map(self._pixels, images)
        with progress("Predicting", len(images) if len(images) > 1 else 0) as advance:
            for position, result in enumerate(results):
                if isinstance(result, str):
                    unreadable.append(f"{images[position]}: {result}")
                else:
                    yield position, result
                advance()

    def _pixels(self, image: Named) -> list[Rgb] | str:
        """Or the reason why there are none. Models with the same input recipe share the work."""
        recipes = [(repr(model.preprocessing), model.recipe.image_size) for model in self.models]
        distinct = dict(zip(recipes, self.models, strict=True))
        try:
            source = as_file(image.image)
            by_recipe = {key: model.pixels(source) for key, model in distinct.items()}
        except UnreadableImage as error:
            return str(error)
        return [by_recipe[key] for key in recipes]
