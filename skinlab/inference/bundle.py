"""The part of a run that is safe to publish. Each value is chosen by name, so nothing new can slip in."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import safetensors.torch
import yaml

from skinlab.data.reading.formats import FORMATS
from skinlab.inference.model import TrainedModel
from skinlab.inference.recipe import BUNDLE_RECIPE
from skinlab.reports.tables import class_table, headline_table
from skinlab.runs import Run
from skinlab.runs.folder import reading

_CARD = """\
# Skin lesion classifier

This is research software and **not a medical device**. It has not been validated for the care of patients, and it
answers with one of its classes for any picture at all.

{facts}

## Scores

These hold for images like the training data. Expect lower ones for other cameras, clinics and skin types.

{headlines}

By class, on the {split} split:

{by_class}

## Use

    skinlab predict THIS_FOLDER IMAGE_OR_FOLDER{metadata} --out predictions.csv

`model.safetensors` holds the weights, and `recipe.yaml` the architecture and the handling of the input.
"""


def write_bundle(model: TrainedModel, run: Run, folder: Path) -> None:
    weights = {name: value.cpu().contiguous() for name, value in model.networks.state_dict().items()}
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        whole = Path(scratch, "bundle")
        whole.mkdir()
        Run(whole).weights_file.write_bytes(safetensors.torch.save(weights))
        recipe = yaml.safe_dump(model.recipe.model_dump(), sort_keys=False, allow_unicode=True)
        (whole / BUNDLE_RECIPE).write_text(recipe, encoding="utf-8")
        (whole / "README.md").write_text(_card(model, run), encoding="utf-8")
        if folder.exists():
            folder.rmdir()
        whole.rename(folder)


def _card(model: TrainedModel, run: Run) -> str:
    recipe, cohort, metrics = model.recipe, run.cohort, run.metrics
    backbones = [str(node.get("name", node["_target_"])) for net in recipe.networks for node in net.backbones]
    is_public = cohort.name in {data_format.name for data_format in FORMATS}  # any other is named after its folder
    data = cohort.name if is_public else "an unnamed data set"
    facts = {
        "Classes": ", ".join(recipe.classes),
        "Prior": recipe.prior.describe(recipe.classes),
        "Backbone": ", ".join(backbones) or "none",
        "Head": recipe.networks[0].fusion["_target_"],
        "Image": f"{recipe.image_size} pixels; preprocessing: {', '.join(recipe.steps) or 'none'}",
        "Metadata": ", ".join(model.fields) or "none",
        "Training data": f"{len(cohort.part('train')):,} images of {data}",
        "Split grouped by": cohort.grouped_by,
        "Licence of the data": cohort.licence or "not recorded; ask the data's owner before you use this model",
    }
    with reading(run.folder / "metrics.json"):
        return _CARD.format(
            facts=_table(["", ""], facts.items()),
            headlines=_table(*headline_table(metrics)),
            split="test" if metrics["test"] else "validation",
            by_class=_table(*class_table(metrics["test"] or metrics["val"])),
            metadata=" --metadata TABLE.csv" if model.fields else "",
        )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(cell.split())) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])
