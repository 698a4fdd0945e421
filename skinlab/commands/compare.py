"""The comparison of runs."""

import typer

app = typer.Typer()
