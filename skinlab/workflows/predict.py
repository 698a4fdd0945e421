"""`skinlab predict`"""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import pandas as pd

from skinlab.data.tables import write_csv
from skinlab.inference.metadata import metadata_for
from skinlab.inference.metadata_table import Metadata
from skinlab.inference.model import is_model_folder
from skinlab.inference.predictor import Predictor
from skinlab.inference.submission import submission, submission_columns
from skinlab.terminal import say, show_table
from skinlab.workflows.trained import named_files, open_model, prepare_file, report_unreadable

_MOST_PRINTED = 20


def predict(
    paths: Sequence[Path],
    out: Path | None,
    metadata: Metadata | None,
    tta: bool,
    prior: str | None,
    challenge: str | None,
    trust: bool,
    device: str,
) -> None:
    """`paths` are runs, and then images."""
    runs = [paths[0], *takewhile(is_model_folder, paths[1:])]
    predictor = Predictor([open_model(run, trust, device) for run in runs])
    columns = submission_columns(challenge, predictor.classes) if challenge else None
    images, rows = metadata_for(named_files(paths[len(runs) :]), metadata, predictor.models)
    if out:
        prepare_file(out, [metadata, *(image.image for image in images)])
    table, unreadable = predictor.predict_readable(images, rows, tta, prior)
    if len(table) and (not out or len(table) <= _MOST_PRINTED):
        _show(table, predictor.classes)
    if len(table) and out:
        write_csv(submission(table, columns) if columns else table, out)
        say(f"Wrote {len(table):,} prediction(s) to {out}.")
    if prior is None:
        for text in dict.fromkeys(model.recipe.prior.describe(predictor.classes) for model in predictor.models):
            say(f"{text} --prior changes that.")
    report_unreadable(unreadable, len(images))


def _show(table: pd.DataFrame, classes: Sequence[str]) -> None:
    def likeliest(row: Sequence) -> list[str]:
        first, second = sorted(zip(row[2:], classes, strict=True), key=lambda pair: -pair[0])[:2]
        return [row[0], *(f"{probability:.3f} {name}" for probability, name in (first, second))]

    show_table(["image", "predicted", "next"], map(likeliest, table.itertuples(index=False)), text_columns=3)
