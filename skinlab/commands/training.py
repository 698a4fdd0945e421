"""Commands that train, and that look after runs."""

from pathlib import Path
from typing import Annotated

import typer

from skinlab.commands import TAKES_OVERRIDES
from skinlab.terminal import exit_on_error, say

app = typer.Typer()


@app.command(context_settings=TAKES_OVERRIDES, add_help_option=False)
def train(context: typer.Context) -> None:
    """Train a model, score it and write a report."""
    from skinlab.workflows.launch import launch

    with exit_on_error():  # or Typer would end a Ctrl-C without a word
        launch(context.args)


@app.command(context_settings=TAKES_OVERRIDES)
def reproduce(context: typer.Context, paper: Annotated[str, typer.Argument(help="paper1 to paper4")]) -> None:
    """Train a paper's whole grid, and set our numbers beside the published ones.

    Takes scale=full|small|smoke, protocol=paper|strict|both, repeats=N, and any training override, which applies to
    all cells.
    """
    from skinlab.workflows.papers import Request

    request = Request.read(paper, context.args)
    from skinlab.workflows.reproduce import reproduce

    with exit_on_error():
        reproduce(request)


@app.command()
def runs(folder: Annotated[Path, typer.Argument(help="the output_dir of training")] = Path("runs")) -> None:
    """List runs with their state and validation score."""
    from skinlab.workflows.housekeeping import list_runs

    list_runs(folder)


@app.command()
def cache(clear: Annotated[list[str] | None, typer.Option(metavar="PART", help="a part to delete")] = None) -> None:
    """Show the cache's size, or free a part of it."""
    from skinlab.workflows.housekeeping import manage_cache

    manage_cache(clear or [])


@app.command()
def dashboard(
    entity: Annotated[str, typer.Argument(help="your W&B user or team")],
    project: str = "skinlab",
    group: Annotated[str | None, typer.Option(help="show one sweep only")] = None,
) -> None:
    """Save a W&B view for comparing a sweep."""
    from skinlab.workflows.dashboard import save_dashboard

    say(save_dashboard(entity, project, group))
