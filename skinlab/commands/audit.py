"""The audit of a data set."""

import typer

app = typer.Typer()
