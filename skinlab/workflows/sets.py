"""Expands the short names in `data.sets` and `split.test_set` into whole data configs."""

from pathlib import Path
from typing import Any

from skinlab.errors import UserError
from skinlab.workflows.members import option_config

_PASSED_ON = "labels", "inputs", "missing_images"


def expand_sets(config: dict[str, Any], search: list[str]) -> None:
    """Changes `config` in place. Hydra must be initialised."""
    data, split = config["data"], config["split"]
    common = {key: data[key] for key in _PASSED_ON if key in data}
    if "sets" in data:
        if not isinstance(data["sets"], list) or len(data["sets"]) < 2:
            raise UserError("data.sets must list two or more data options or folders, such as [ham10000,my/folder].")
        data["sets"] = [_source(entry, "data.sets", common, search) for entry in data["sets"]]
        for key in ("labels", "inputs"):  # each set has them now
            data.pop(key, None)
    if "test_set" in split:
        split["test_set"] = _source(split["test_set"], "split.test_set", common, search)
    if "column" in split and not _is_in_every_cohort(split["column"]):
        for source in data.get("sets", [data]):
            if isinstance(source.get("keep"), list):
                source["keep"] = list(dict.fromkeys([*source["keep"], split["column"]]))


def _is_in_every_cohort(column: str) -> bool:
    from skinlab.data.cohort import METADATA, SET_COLUMN  # pandas would triple the wait for --help

    return column in ("label", "patient", "lesion", *METADATA, SET_COLUMN)


def _source(entry: Any, key: str, common: dict[str, Any], search: list[str]) -> dict[str, Any]:
    """From an option's name, a folder, or a mapping of settings with an `option`."""
    local = option_config("data", "local", search)
    if isinstance(entry, dict):
        own = dict(entry)
        node = {} if "_target_" in own else option_config("data", own.pop("option", "local"), search)
    else:
        own, node = {}, _named(str(entry), key, local | {"root": str(entry)}, search)
    node |= {name: value for name, value in common.items() if name in node and node[name] == local.get(name)}
    for name, value in own.items():
        node[name] = node[name] | value if isinstance(value, dict) and isinstance(node.get(name), dict) else value
    if absent := [name for name, value in node.items() if value == "???"]:
        raise UserError(
            f"An entry of {key} needs {absent[0]}. Name a folder, or write {{option: NAME, {absent[0]}: ...}}."
        )
    return node


def _named(name: str, key: str, as_folder: dict[str, Any], search: list[str]) -> dict[str, Any]:
    """An option comes before a folder of the same name, which `./NAME` reaches."""
    exists = Path(name).expanduser().exists()
    if Path(name).name == name:
        return option_config("data", name, search, as_folder if exists else None)
    if not exists:
        raise UserError(f"{key} names {name}, which is neither a data option nor a folder.")
    return as_folder
