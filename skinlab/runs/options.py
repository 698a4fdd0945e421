"""A run's config as flat options, for telling runs apart."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

WITHOUT_EFFECT = "output_dir", "logger", "workers"
"""These cannot change a result."""
IMAGE_GROUPS = "backbone", "preprocessing", "augmentation"
_PLAIN_SETTINGS = "trainer", "init_from", "image_size", "cache_size", "batch_size", "sampling", "input_columns"
# The cohort itself tells what the data settings did, wherever the files lie.
_NOT_COMPARED = *WITHOUT_EFFECT, "data", "split.seed", "split.fold", "split.test_set"
_SHOWN_WHEN_UNSET = "data.limit", "init_from"
# A run records what these came to on its split and its machine, so only what was typed can be compared.
_FITTED = "metadata.", "trainer.accelerator", "trainer.precision"


def typed_overrides(config: Mapping[str, Any]) -> dict[str, str]:
    pairs = (text.partition("=") for text in config["overrides"])
    return {key.lstrip("+~"): value for key, _, value in pairs}


def flat_options(config: Mapping[str, Any]) -> dict[str, str]:
    """Without seeds and folds. A group's own key holds its choice."""
    sections = [name for name in (*config["choices"], *_PLAIN_SETTINGS) if config.get(name) is not None]
    values = flattened({name: config[name] for name in sections})
    flat = {key: as_text(value) for key, value in values if value is not None} | config["choices"]
    typed = typed_overrides(config)
    if "backbone.name" in typed:
        flat["backbone"] = typed["backbone.name"]
    uses_images = flat.get("fusion._target_") != "skinlab.models.MetadataOnly"
    ignored = _NOT_COMPARED if uses_images else _NOT_COMPARED + IMAGE_GROUPS
    options = {key: value for key, value in flat.items() if not (key.startswith(_FITTED) or is_within(key, ignored))}
    fitted = {key: value for key, value in typed.items() if key.startswith(_FITTED) and value != "auto"}
    return options | fitted | {key: flat.get(key, "") for key in _SHOWN_WHEN_UNSET}


def flattened(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted key. A list of plain values is one value."""
    if isinstance(node, list) and any(isinstance(item, dict) for item in node):
        node = dict(enumerate(node))
    if isinstance(node, dict):
        for name, value in node.items():
            yield from flattened(value, f"{key}.{name}" if key else name)
    else:
        yield key, node


def is_within(key: str, sections: Iterable[str]) -> bool:
    """Whether the dotted key is one of these, or lies below one."""
    return any(f"{key}.".startswith(f"{section}.") for section in sections)


def as_text(value: object) -> str:
    """As it would be typed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
