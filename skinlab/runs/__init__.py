"""The run folder: its identity, writing and reading."""

from skinlab.runs.folder import FORMAT_VERSION, Run
from skinlab.runs.identity import Identity

__all__ = ["FORMAT_VERSION", "Identity", "Run"]
