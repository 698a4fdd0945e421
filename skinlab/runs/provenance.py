"""What a run records about the software that trained it."""

import inspect
import shutil
import subprocess
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import skinlab

_PACKAGES = "skinlab", "torch", "torchvision", "lightning", "timm", "albumentations", "numpy", "pillow"


def provenance(classes: Iterable[type]) -> dict[str, Any]:
    """Package versions, and the git commit of skinlab and of each package that a user's class comes from."""
    modules = [skinlab, *filter(None, map(inspect.getmodule, classes))]
    files = {module.__name__.partition(".")[0]: getattr(module, "__file__", None) for module in modules}
    commits = {package: _commit(Path(file)) for package, file in files.items() if file}
    return {
        "versions": {package: version(package) for package in _PACKAGES},
        "git": {package: commit for package, commit in commits.items() if commit},
    }


def _commit(file: Path) -> str | None:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=file.parent, capture_output=True, text=True).stdout.strip()

    # An installed package may lie inside a repository that is not its own.
    if not shutil.which("git") or "site-packages" in file.parts:
        return None
    return git("describe", "--always", "--abbrev=40", "--dirty", "--exclude=*") or None
