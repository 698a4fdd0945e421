"""The audit of a data set."""

from pathlib import Path
from typing import Annotated

import typer

from skinlab.commands import TAKES_OVERRIDES

app = typer.Typer()


@app.command(context_settings=TAKES_OVERRIDES, options_metavar="[KEY=VALUE]...")
def audit(
    context: typer.Context,
    config_dir: Annotated[Path | None, typer.Option("--config-dir", "-cd", help="a folder of your own options")] = None,
) -> None:
    """Find leaks, duplicates and shortcuts in a data set, and train nothing.

    Takes training's data and split overrides, as in `skinlab audit data=local data.root=FOLDER`. Writes audit.html,
    duplicates.csv, cohort.csv and dropped.csv into output_dir. Without a network, pass backbone.weights=FILE, or
    backbone.pretrained=false to look for copies only.
    """
    from skinlab.workflows.audit import audit

    audit(context.args, config_dir)
