"""`skinlab app`"""

from pathlib import Path

from skinlab.inference.app import serve
from skinlab.terminal import say
from skinlab.workflows.trained import open_model


def show_app(run: Path, port: int | None, trust: bool, device: str) -> None:
    serve(open_model(run, trust, device), port, lambda address: say(f"Open {address} and stop with Ctrl+C.", "bold"))
