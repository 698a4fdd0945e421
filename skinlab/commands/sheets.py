"""Commands for a user's own table."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(
    table: Annotated[Path, typer.Argument(metavar="SHEET", help="a CSV or Excel table with a row per image")],
    images: Annotated[Path | None, typer.Option(help="the folder with the images, if not the table's")] = None,
    sheet: Annotated[str | None, typer.Option(help="of a workbook that has several")] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="ROLE=NAME", help="in place of a guess")] = None,
    config_dir: Annotated[Path, typer.Option(help="where the config goes, under data/")] = Path("configs"),
) -> None:
    """Write a data config for your own table, to check and edit."""
    from skinlab.workflows.init import init

    init(table, images, sheet, column or [], config_dir)
