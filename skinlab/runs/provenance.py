"""What a run records about the software that trained it."""

import inspect
import json
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution, packages_distributions, version
from pathlib import Path
from typing import Any

import skinlab
from skinlab.own_code import is_installed

_PACKAGES = "skinlab", "torch", "torchvision", "lightning", "timm", "albumentations", "numpy", "pillow"


def provenance(classes: Iterable[type]) -> dict[str, Any]:
    """Package versions, and the git commit of skinlab and of each package that a user's class comes from."""
    modules = [skinlab, *filter(None, map(inspect.getmodule, classes))]
    files = {module.__name__.partition(".")[0]: getattr(module, "__file__", None) for module in reversed(modules)}
    commits = {package: _commit(package, Path(file)) for package, file in sorted(files.items()) if file}
    return {
        "versions": {package: version(package) for package in _PACKAGES},
        "git": {package: commit for package, commit in commits.items() if commit},
    }


@cache  # a commit made during a sweep is not the code that was loaded
def _commit(package: str, file: Path) -> str | None:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=file.parent, capture_output=True, text=True).stdout.strip()

    if is_installed(file):  # it may lie inside a repository that is not its own
        return _installed_commit(package)
    if not shutil.which("git") or not (commit := git("rev-parse", "--verify", "--quiet", "HEAD")):
        return None
    edited = git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
    return f"{commit}-dirty" if edited or not git("ls-files", file.name) else commit


def _installed_commit(package: str) -> str | None:
    """pip notes the commit when it installs from a git address."""
    names = [package] if package == "skinlab" else packages_distributions().get(package, [])
    origins = (json.loads(distribution(name).read_text("direct_url.json") or "{}") for name in names)
    return next((origin["vcs_info"]["commit_id"] for origin in origins if "vcs_info" in origin), None)
