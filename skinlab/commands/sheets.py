"""Commands for a user's own table."""

import typer

app = typer.Typer()
