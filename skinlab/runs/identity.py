"""What makes two trainings the same one."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import skinlab
from skinlab.building import target_of, targets
from skinlab.data import Cohort
from skinlab.data.cohort import COLUMNS
from skinlab.files import digest, source_digest
from skinlab.own_code import own_code_digest
from skinlab.runs.options import WITHOUT_EFFECT

_IN_THE_COHORTS_DIGEST = "data", "split"
_CODE_THAT_TRAINS = (
    "preprocessing/**/*.py",
    "data/cache.py",
    "data/metadata.py",
    "evaluation/ensemble.py",
    "models/**/*.py",
    "training/**/*.py",
    "workflows/assembly.py",
    "workflows/ensemble.py",
    "workflows/transfer.py",
)
_CODE_THAT_ONLY_LOGS = "tracking.py", "wandb_logger.py", "wandb_privacy.py"


@dataclass(frozen=True)
class Identity:
    config: str
    cohort: str
    code: str

    @classmethod
    def of(cls, config: Mapping[str, Any], cohort: Cohort) -> Self:
        rows = cohort.table[["content" if name == "path" else name for name in (*COLUMNS, *cohort.inputs)]]
        return cls(
            config=digest(_by_meaning(_settings(config))),
            cohort=digest([rows.to_csv(index=False, lineterminator="\n"), sorted(cohort.malignant), cohort.grouped_by]),
            code=training_code(config),
        )

    def __str__(self) -> str:
        return digest([self.config, self.cohort, self.code])[:10]


def training_code(config: Mapping[str, Any]) -> str:
    """A digest of our code that trains, and of the user's own that the config names."""
    settings = _settings(config)
    named = [*targets(settings), *_own_optimizers(settings)]
    theirs = {own_code_digest(kind) for kind in named if not kind.__module__.startswith("skinlab.")}
    return digest([_our_code(), *sorted(theirs)])


def _settings(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in WITHOUT_EFFECT + _IN_THE_COHORTS_DIGEST}


@cache
def _our_code() -> str:
    files = [file for part in _CODE_THAT_TRAINS for file in sorted(Path(skinlab.__file__).parent.glob(part))]
    return digest([source_digest(file) for file in files if file.name not in _CODE_THAT_ONLY_LOGS])


def _own_optimizers(config: Mapping[str, Any]) -> Iterator[type]:
    for node in [config["optimizer"], *config["fusion"].get("optimizers", [])]:
        if isinstance(kind := node.get("kind"), str) and not kind.startswith("torch."):
            yield target_of({"_target_": kind}, "optimizer.kind")


def _by_meaning(node: Any, key: str = "") -> Any:
    """A file, such as one of weights, counts by its content and not its path, and 2.0 is 2."""
    if isinstance(node, float) and node.is_integer():
        return int(node)
    if isinstance(node, str) and (key == "weights" or "." in node):
        path = Path(os.path.expanduser(node))  # noqa: PTH111 (pathlib raises for text that is no path)
        return _content(path.absolute(), path.stat().st_mtime_ns) if os.path.isfile(path) else node  # noqa: PTH113
    if isinstance(node, list):
        return [_by_meaning(item) for item in node]
    if not isinstance(node, dict):
        return node
    # The order of steps and transforms matters, and a digest sorts the keys of a mapping.
    ordered = {key: list(node[key]) for key in ("steps", "transforms") if isinstance(node.get(key), dict)}
    return [{key: _by_meaning(value, key) for key, value in node.items()}, ordered]


@cache
def _content(path: Path, modified: int) -> str:
    return digest(path.read_bytes())
