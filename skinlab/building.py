"""Turns a config node into the object that its `_target_` names, with errors that name the key."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from skinlab.errors import UserError


def target_of(node: Any, key: str) -> Any:
    if not isinstance(node, Mapping) or "_target_" not in node:
        raise UserError(f"{key} must be a config with a _target_, not {node!r}.")
    try:
        return pkgutil.resolve_name(node["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"{key}: {node['_target_']} cannot be imported ({error}). Is its package installed?") from None


def takes(target: Any, argument: str) -> bool:
    return argument in inspect.signature(target).parameters


def build(node: Any, key: str, **offered: Any) -> Any:
    """The target gets the node's keys, and those `offered` arguments that it names."""
    target = target_of(node, key)
    arguments = {name: _built(value, f"{key}.{name}") for name, value in node.items() if name != "_target_"}
    wanted = {name: value for name, value in offered.items() if takes(target, name)}
    if clash := sorted(arguments.keys() & wanted.keys()):
        raise UserError(f"{key}.{clash[0]} has no effect, because skinlab works it out from the run. Remove it.")
    arguments |= wanted
    try:
        inspect.signature(target).bind(**arguments)
    except TypeError as error:
        raise UserError(f"{key} ({target.__name__}) {error}.") from None
    with naming_keys(key):
        return target(**arguments)


def _built(value: Any, key: str) -> Any:
    return build(value, key) if isinstance(value, Mapping) and "_target_" in value else value


def target_names(node: Any) -> Iterator[str]:
    """Of every class that a config names. Nothing is imported."""
    if isinstance(node, Mapping):
        if "_target_" in node:
            yield str(node["_target_"])
        node = list(node.values())
    if isinstance(node, list):
        for value in node:
            yield from target_names(value)


def targets(node: Any) -> list[Any]:
    """Every class that a config names."""
    return [target_of({"_target_": name}, "config") for name in target_names(node)]


@contextmanager
def naming_keys(prefix: str) -> Iterator[None]:
    """Rewrites pydantic's errors in terms of the config's keys."""
    try:
        yield
    except ValidationError as error:
        reasons: dict[str, list[str]] = {}
        for detail in error.errors():
            key = ".".join(filter(None, [prefix, *map(str, detail["loc"][:1])]))
            reason = detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if detail["type"] == "extra_forbidden":
                reason = "there is no such setting, so it would have no effect"
            reasons.setdefault(f"{key}={detail['input']}" if detail["loc"] else key, []).append(reason)
        raise UserError("\n".join(f"{key}: {', or '.join(texts)}." for key, texts in reasons.items())) from None
