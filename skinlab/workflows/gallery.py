"""Heat maps for a report's gallery of errors."""

from collections.abc import Callable

import pandas as pd

from skinlab.inference.explanations import heat_maps, overlay
from skinlab.inference.model import TrainedModel
from skinlab.preprocessing.pixels import Rgb
from skinlab.terminal import note


def gallery_pictures(load: Callable[[], TrainedModel], rows: pd.DataFrame) -> list[Rgb | None]:
    try:
        model = load()
        pixels = [model.pixels(path) for path in rows["path"]]
        maps = heat_maps(model, pixels, rows, rows["predicted"].tolist())
    except Exception as error:  # a user's own network may not allow this, and must still get its report
        note(f"The report has no heat maps: {(str(error) or repr(error)).splitlines()[0]}")
        return [None] * len(rows)
    return [None if heat is None else overlay(rgb, heat) for rgb, heat in zip(pixels, maps, strict=True)]
