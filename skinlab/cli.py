"""The `skinlab` command."""

from collections.abc import Sequence

import typer

from skinlab.commands import audit, compare, inference, sheets, training
from skinlab.terminal import exit_on_error

app = typer.Typer(
    help="Classify skin lesions from dermoscopic images and patient metadata. Not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (training, sheets, audit, compare, inference):
    app.add_typer(commands.app)


def main(arguments: Sequence[str] | None = None) -> None:
    with exit_on_error():
        app(arguments, prog_name="skinlab")
