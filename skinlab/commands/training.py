"""Commands that train."""

import typer

from skinlab.commands import TAKES_OVERRIDES

app = typer.Typer()


@app.command(context_settings=TAKES_OVERRIDES, add_help_option=False)
def train(context: typer.Context) -> None:
    """Train a model, score it and write a report."""
    from skinlab.workflows.launch import launch

    launch(context.args)
