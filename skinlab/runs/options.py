"""A run's config as flat options, for telling runs apart."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

_PLAIN_SETTINGS = "trainer", "init_from", "image_size", "cache_size", "batch_size", "sampling", "input_columns"
# The cohort itself tells what the data settings did, wherever the files lie.
_WITHOUT_EFFECT = "logger", "data", "split.seed", "split.fold", "split.test_set"
_SHOWN_WHEN_UNSET = "data.limit", "init_from"
_OF_IMAGES = "backbone", "preprocessing", "augmentation"
# A run records what these came to on its split and its machine, so only what was typed can be compared.
_FITTED = "metadata.", "trainer.accelerator", "trainer.precision"


def typed_overrides(config: Mapping[str, Any]) -> dict[str, str]:
    pairs = (text.partition("=") for text in config["overrides"])
    return {key.lstrip("+~"): value for key, _, value in pairs}


def flat_options(config: Mapping[str, Any]) -> dict[str, str]:
    """Without seeds and folds. A group's own key holds its choice."""
    sections = [name for name in (*config["choices"], *_PLAIN_SETTINGS) if config.get(name) is not None]
    flat = {key: value for name in sections for key, value in _flattened(name, config[name])} | config["choices"]
    typed = typed_overrides(config)
    if "backbone.name" in typed:
        flat["backbone"] = typed["backbone.name"]
    ignored = _WITHOUT_EFFECT + (_OF_IMAGES if flat.get("fusion._target_") == "skinlab.models.MetadataOnly" else ())
    options = {
        key: value
        for key, value in flat.items()
        if not key.startswith(_FITTED) and not f"{key}.".startswith(tuple(f"{name}." for name in ignored))
    }
    fitted = {key: value for key, value in typed.items() if key.startswith(_FITTED) and value != "auto"}
    return options | fitted | {key: flat.get(key, "") for key in _SHOWN_WHEN_UNSET}


def _flattened(key: str, node: Any) -> Iterator[tuple[str, str]]:
    if isinstance(node, list) and any(isinstance(item, dict) for item in node):
        node = dict(enumerate(node))
    if isinstance(node, dict):
        for name, value in node.items():
            yield from _flattened(f"{key}.{name}", value)
    elif node is not None:
        yield key, node if isinstance(node, str) else json.dumps(node, ensure_ascii=False, separators=(",", ":"))
