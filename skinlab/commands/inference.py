"""Commands that use a trained model."""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from skinlab.commands import TAKES_OVERRIDES
from skinlab.errors import UserError

app = typer.Typer()

_Model = Annotated[Path, typer.Argument(metavar="RUN", help="a finished run's folder, or a bundle")]
_Table = Annotated[Path | None, typer.Option(metavar="CSV", help="a table with image_id, age, sex and site")]
_Field = Annotated[str | None, typer.Option(help="for one image; may be `unknown`")]
_Tta = Annotated[bool, typer.Option("--tta", help="average over the eight flips and quarter turns")]
_Trust = Annotated[bool, typer.Option("--trust", help="let the run import classes that are not skinlab's own")]
_Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps")]


class Layout(StrEnum):
    skinlab = "skinlab"
    isic2018 = "isic2018"
    isic2019 = "isic2019"


@app.command()
def predict(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN... IMAGE_OR_FOLDER...", help="several runs are averaged")],
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="without it, the answers are printed")] = None,
    metadata: _Table = None,
    age: _Field = None,
    sex: _Field = None,
    site: _Field = None,
    tta: _Tta = False,
    prior: Annotated[
        str | None, typer.Option(help="how common classes are: uniform, training or CLASS=SHARE,...")
    ] = None,
    layout: Annotated[Layout, typer.Option("--format", help="the columns of --out")] = Layout.skinlab,
    trust: _Trust = False,
    device: _Device = "auto",
) -> None:
    """Predict the class of images."""
    given = _metadata(metadata, age=age, sex=sex, site=site)
    challenge = None if layout is Layout.skinlab else layout.value
    if challenge and not out:
        raise UserError(f"--format {challenge} describes a file. Name it with --out.")
    from skinlab.workflows.predict import predict

    predict(paths, out, given, tta, prior, challenge, trust, device)


@app.command(context_settings=TAKES_OVERRIDES)
def evaluate(
    context: typer.Context,
    run: Annotated[Path, typer.Argument(metavar="RUN", help="a finished run's folder")],
    config_dir: Annotated[Path | None, typer.Option(help="a folder with data options of your own")] = None,
    tta: _Tta = False,
    trust: _Trust = False,
    device: _Device = "auto",
) -> None:
    """Score a finished run on another labelled set, and write a report.

    Takes training's data overrides, such as data=local data.root=FOLDER, and output_dir. All images are scored;
    with a split, such as split=official, only its test part.
    """
    from skinlab.workflows.evaluate import evaluate

    evaluate(run, context.args, config_dir, tta, trust, device)


@app.command()
def explain(
    run: _Model,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...")],
    out: Annotated[Path, typer.Option(metavar="DIR")] = Path("explanations"),
    chosen: Annotated[str | None, typer.Option("--class", help="in place of the predicted one")] = None,
    metadata: _Table = None,
    age: _Field = None,
    sex: _Field = None,
    site: _Field = None,
    trust: _Trust = False,
    device: _Device = "auto",
) -> None:
    """Draw heat maps, and show how much each metadata field moved the answer."""
    given = _metadata(metadata, age=age, sex=sex, site=site)
    from skinlab.workflows.explain import explain

    explain(run, images, out, chosen, given, trust, device)


@app.command()
def export(
    run: _Model,
    out: Annotated[Path | None, typer.Option(help="model.onnx, or the folder `bundle`, unless given")] = None,
    bundle: Annotated[bool, typer.Option("--bundle", help="weights, input recipe and model card")] = False,
    trust: _Trust = False,
) -> None:
    """Write a model as ONNX, or as a bundle that is safe to publish."""
    if not bundle:
        _require("onnx", "onnx", "onnxruntime", "onnxscript")
    from skinlab.workflows.export import export_bundle, export_onnx

    if bundle:
        export_bundle(run, out or Path("bundle"), trust)
    else:
        export_onnx(run, out or Path("model.onnx"), trust)


@app.command("app")
def show_app(
    run: _Model,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="the first free one from 7860")] = None,
    trust: _Trust = False,
    device: _Device = "auto",
) -> None:
    """Try a model in a web page that only this computer can reach."""
    _require("app", "gradio")
    from skinlab.workflows.app import show_app

    show_app(run, port, trust, device)


def _metadata(table: Path | None, **fields: str | None) -> Path | dict[str, str | None] | None:
    given = [name for name, value in fields.items() if value is not None]
    if table and given:
        raise UserError(f"--{given[0]} has no effect beside --metadata. Remove one of them.")
    return fields if given else table


def _require(extra: str, *packages: str) -> None:
    if absent := [name for name in packages if not find_spec(name)]:
        raise UserError(f"This needs {', '.join(absent)}, which is optional. Run: pip install 'skinlab[{extra}]'")
