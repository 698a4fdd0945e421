"""The `skinlab` command. Each command imports its workflow when called, so that `--help` is instant."""

import typer

from skinlab.terminal import exit_on_error

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}


@app.callback()
def skinlab() -> None:
    """Classify skin lesions from dermoscopic images and patient metadata. Not a medical device."""


@app.command(context_settings=_TAKES_OVERRIDES, add_help_option=False)
def train(context: typer.Context) -> None:
    """Train a model, score it and write a report."""
    from skinlab.workflows.launch import launch

    launch(context.args)


def main() -> None:
    with exit_on_error():
        app()
