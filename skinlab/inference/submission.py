"""Predictions in the layout that the ISIC challenges' scorer reads."""

from collections.abc import Sequence

import pandas as pd

from skinlab.data.labels import map_to_classes
from skinlab.errors import UserError, some

_CHALLENGES = {
    "isic2018": ("MEL", "NV", "BCC", "AKIEC", "BKL", "DF", "VASC"),
    "isic2019": ("MEL", "NV", "BCC", "AK", "BKL", "DF", "VASC", "SCC", "UNK"),
}


def submission_columns(challenge: str, classes: Sequence[str]) -> dict[str, list[str]]:
    """Each column of the challenge, and the model's classes that add up to it."""
    columns = _CHALLENGES[challenge]
    places = {name: map_to_classes(name, columns) for name in classes}
    if homeless := [name for name, column in places.items() if column is None]:
        raise UserError(
            f"{challenge} has no column for the model's class {some(homeless)}; its columns are "
            f"{', '.join(columns)}. Choose another --format, or train on that challenge's classes."
        )
    return {column: [name for name in classes if places[name] == column] for column in columns}


def submission(predictions: pd.DataFrame, columns: dict[str, list[str]]) -> pd.DataFrame:
    """Unrounded, because the scorer counts a tie as wrong, and as floats, because it refuses a column of `0`."""
    sums = {column: predictions[[f"p_{name}" for name in names]].sum(axis=1) for column, names in columns.items()}
    return pd.DataFrame(sums, dtype=float).clip(0, 1).set_index(predictions["image_id"].rename("image")).reset_index()
