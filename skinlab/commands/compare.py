"""The comparison of runs."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def compare(
    paths: Annotated[
        list[Path], typer.Argument(metavar="RUN_OR_SWEEP...", help="runs, folders of runs, or predictions files")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="where the page, tables and figures go")] = Path(
        "comparison"
    ),
    baseline: Annotated[
        str | None, typer.Option(help="a run, a file, or options such as loss=ce; the best on validation if left out")
    ] = None,
    score: Annotated[str, typer.Option(help="ranks the settings, on validation")] = "balanced_accuracy",
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="also give scores by this column")] = None,
    table: Annotated[Path | None, typer.Option(metavar="CSV", help="more columns for each image_id")] = None,
    malignant: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="a malignant class; repeat it for more")
    ] = None,
    specificity: Annotated[float, typer.Option(help="give the sensitivity at this specificity")] = 0.95,
    sensitivity: Annotated[float, typer.Option(help="give the specificity at this sensitivity")] = 0.95,
) -> None:
    """Compare runs or anyone's predictions, with intervals and paired tests."""
    from skinlab.workflows import compare as workflow

    question = workflow.question_of(score, baseline, by or [], specificity, sensitivity)
    workflow.compare(paths, out, question, table, malignant or [])
