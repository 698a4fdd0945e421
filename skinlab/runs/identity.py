"""What makes two trainings the same one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import skinlab
from skinlab.data import Cohort
from skinlab.data.cohort import COLUMNS
from skinlab.files import code_digest, digest, source_digest

# What the data and split settings do is in the cohort's digest.
_WITHOUT_EFFECT = "output_dir", "logger", "workers", "data", "split"
_CODE_THAT_TRAINS = (
    "preprocessing",
    "data/cache.py",
    "data/metadata.py",
    "evaluation/ensemble.py",
    "models",
    "training",
    "workflows/assembly.py",
)


@dataclass(frozen=True)
class Identity:
    config: str
    cohort: str
    code: str

    @classmethod
    def of(cls, config: Mapping[str, Any], cohort: Cohort, classes: Iterable[type] = ()) -> Self:
        """`classes` are those that the config names; a user's own count as training code."""
        settings = {key: _by_content(value) for key, value in config.items() if key not in _WITHOUT_EFFECT}
        rows = cohort.table[["content" if name == "path" else name for name in (*COLUMNS, *cohort.inputs)]]
        ours = [source_digest(Path(skinlab.__file__).parent / part) for part in _CODE_THAT_TRAINS]
        theirs = {code_digest(kind) for kind in classes if not kind.__module__.startswith("skinlab.")}
        return cls(
            config=digest(settings),
            cohort=digest([rows.to_csv(index=False, lineterminator="\n"), sorted(cohort.malignant), cohort.grouped_by]),
            code=digest(ours + sorted(theirs)),
        )

    def __str__(self) -> str:
        return digest([self.config, self.cohort, self.code])[:10]


def _by_content(node: Any) -> Any:
    """Puts each weights file's content in place of its path."""
    if isinstance(node, list):
        return [_by_content(item) for item in node]
    if not isinstance(node, dict):
        return node
    weights = node.get("weights")
    if isinstance(weights, str) and (path := Path(weights).expanduser()).is_file():
        node = {**node, "weights": digest(path.read_bytes())}
    # The order of steps and transforms matters, and a digest sorts the keys of a mapping.
    ordered = {key: list(node[key]) for key in ("steps", "transforms") if isinstance(node.get(key), dict)}
    return {key: _by_content(value) for key, value in node.items()} | {"order": ordered}
