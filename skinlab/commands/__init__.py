"""The arguments of each `skinlab` command. A command imports its workflow when called, so `--help` is instant."""

TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}
"""Typer's `context_settings` for a command that finds Hydra overrides in `context.args`."""
