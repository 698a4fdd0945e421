"""`skinlab explain`"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from PIL import Image

from skinlab.data.tables import write_csv
from skinlab.errors import UserError
from skinlab.inference import explanations
from skinlab.inference.metadata import metadata_for
from skinlab.inference.metadata_table import Metadata
from skinlab.inference.predictor import Predictor
from skinlab.terminal import note, say, show_table
from skinlab.workflows.trained import named_files, open_model, prepare_file, report_unreadable


def explain(
    run: Path, paths: Sequence[Path], out: Path, chosen: str | None, metadata: Metadata | None, trust: bool, device: str
) -> None:
    model = open_model(run, trust, device)
    classes = model.recipe.classes
    if chosen and chosen not in classes:
        raise UserError(f"The model has no class {chosen!r}. Choose from: {', '.join(classes)}.")
    files = named_files(paths)
    _, rows = metadata_for(files, metadata, [model])
    if out.is_file():
        raise UserError(f"--out {out} is a file. Name a folder.")
    prepare_file(out / "explanations.csv", [metadata])
    records, unreadable = [], list[str]()
    for position, (pixels,) in Predictor([model]).decoded(files, unreadable):
        found = explanations.explain(model, pixels, rows.iloc[[position]], chosen)
        picture = f"{files[position].id}.heat_map.png" if found.picture is not None else ""
        if found.picture is not None:
            (out / picture).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(found.picture).save(out / picture)
        records.append(
            {
                "image_id": files[position].id,
                "predicted": found.predicted,
                "explained": found.explained,
                "probability": found.probabilities[found.explained],
                **{f"effect_{field}": effect for field, effect in found.effects.items()},
                "heat_map": picture,
            }
        )
    if records:
        _report(pd.DataFrame(records), model.fields, out)
    report_unreadable(unreadable, len(files))


def _report(table: pd.DataFrame, fields: Sequence[str], out: Path) -> None:
    write_csv(table, out / "explanations.csv")
    lines = ([*row[:3], f"{row[3]:.3f}", *(f"{effect:+z.3f}" for effect in row[4:-1])] for row in table.to_numpy())
    show_table(["image", "predicted", "explained", "probability", *fields], lines, text_columns=3)
    if fields:
        say("A field's number is how far it moved that probability, compared with the field being missing.")
    if (table["heat_map"] == "").all():
        note("There are no heat maps, because the model has no feature map of the image.")
    say(f"Wrote {len(table):,} explanation(s) to {out}.")
