"""Which settings may leave the machine. The others become a short digest, so that runs can still be told apart."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from skinlab.files import digest

# These groups hold paths, and names and values from the user's table. Only their plain numbers are sent.
_ABOUT_THE_DATA = "data", "split", "metadata"
_TEXT_THAT_IS_OURS = "_target_", "missing_images", "missing_labels"
_NEVER_SENT = "output_dir", "logger", "hydra", "init_from"
_NUMBER = re.compile(r"-?[\d.]+(e-?\d+)?|true|false|null", re.IGNORECASE)


def public(node: Any, keys: Sequence[str] = ()) -> Any:
    """`keys` lead from the top of the config to `node`."""
    if node is None or isinstance(node, int | float):
        return node
    if _hides_text(keys) or (isinstance(node, str) and _may_be_path(node)):
        return digest(node)[:6]
    if isinstance(node, Mapping):
        return {key: public(value, [*keys, key]) for key, value in node.items()}
    return [public(item, keys) for item in node] if isinstance(node, list) else node


def public_override(override: str) -> str:
    key, _, value = override.partition("=")
    keys = re.split(r"[./@]", key.lstrip("+~"))
    if _hides_text(keys):  # a deeper key can be the user's text too, and a quoted number is a path
        is_public, key = len(keys) == 2 and bool(_NUMBER.fullmatch(value)), ".".join(keys[:2])
    else:
        is_public = not any(map(_may_be_path, re.split(r"[][{}:,'\"] ?", value)))
    return override if is_public else f"{key}={digest(override)[:6]}"


def _hides_text(keys: Sequence[str]) -> bool:
    group, key = [*keys, "", ""][:2]
    return group in _NEVER_SENT or (group in _ABOUT_THE_DATA and key not in ("", *_TEXT_THAT_IS_OURS))


def _may_be_path(text: str) -> bool:
    return not re.fullmatch(r"[\w.+-]*", text) or os.path.isfile(text)  # noqa: PTH113
