"""`skinlab export`"""

from pathlib import Path

from skinlab.errors import UserError
from skinlab.inference.bundle import write_bundle
from skinlab.inference.recipe import BUNDLE_RECIPE
from skinlab.runs import Run
from skinlab.terminal import note, say
from skinlab.workflows.trained import open_model, prepare_file


def export_onnx(run: Path, out: Path, trust: bool) -> None:
    from skinlab.inference.onnx_file import write_onnx  # its packages are optional

    model = open_model(run, trust, "cpu")
    prepare_file(out)
    difference = write_onnx(model, out)
    say(f"Wrote {out}. In ONNX Runtime, its probabilities differ from torch's by at most {difference:.1e}.")
    if model.recipe.steps:
        note(f"The file takes preprocessed images, so apply these steps first: {', '.join(model.recipe.steps)}.")


def export_bundle(run: Path, out: Path, trust: bool) -> None:
    model = open_model(run, trust, "cpu")
    if (model.folder / BUNDLE_RECIPE).exists():
        raise UserError(f"{run} is a bundle already.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} already exists, and a bundle must hold nothing else. Name a new folder with --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_bundle(model, Run(model.folder), out.resolve())
    say(f"Wrote {out}: the weights, the input recipe, and the model card README.md.")
    if model.encoding.categories and model.fields:
        note(f"The recipe lists the values that training saw for {', '.join(model.encoding.categories)}.")
