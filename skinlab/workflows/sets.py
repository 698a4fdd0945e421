"""Expands the short names in `data.sets` and `split.test_set` into whole data configs."""

from pathlib import Path
from typing import Any

from skinlab.errors import UserError
from skinlab.workflows.members import option_config

_IN_EVERY_COHORT = "label", "patient", "lesion", "age", "sex", "site", "data_set"


def expand_sets(config: dict[str, Any], search: list[str]) -> None:
    """Changes `config` in place. Hydra must be initialised."""
    data, split = config["data"], config["split"]
    if "sets" in data:
        if not isinstance(data["sets"], list) or len(data["sets"]) < 2:
            raise UserError("data.sets must list two or more data options or folders, such as [ham10000,my/folder].")
        data["sets"] = [_source(entry, "data.sets", search) for entry in data["sets"]]
    if "test_set" in split:
        split["test_set"] = _source(split["test_set"], "split.test_set", search)
    if "column" in split and split["column"] not in _IN_EVERY_COHORT:
        for source in data.get("sets", [data]):
            if isinstance(source.get("keep"), list):
                source["keep"] = list(dict.fromkeys([*source["keep"], split["column"]]))


def _source(entry: Any, key: str, search: list[str]) -> dict[str, Any]:
    """From an option's name, a folder, or a mapping of settings with an `option`."""
    if isinstance(entry, dict):
        if "_target_" in entry:
            return entry
        node = option_config("data", entry.pop("option", "local"), search)
        for name, value in entry.items():
            node[name] = node[name] | value if isinstance(value, dict) and isinstance(node.get(name), dict) else value
    else:
        name = str(entry)
        folder = option_config("data", "local", search) | {"root": name}
        exists = Path(name).expanduser().exists()
        if not exists and Path(name).name != name:
            raise UserError(f"{key} names {name}, which is neither a data option nor a folder.")
        node = folder if Path(name).name != name else option_config("data", name, search, folder if exists else None)
    if absent := [name for name, value in node.items() if value == "???"]:
        raise UserError(
            f"An entry of {key} needs {absent[0]}. Name a folder, or write {{option: NAME, {absent[0]}: ...}}."
        )
    return node
