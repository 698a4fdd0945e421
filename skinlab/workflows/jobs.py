"""From overrides to plain, resolved configs. Imports nothing heavy, so a typing mistake is reported at once."""

import difflib
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from skinlab.errors import UserError
from skinlab.files import digest
from skinlab.workflows.members import expand_members
from skinlab.workflows.overrides import expanded, key_of, quoted, repaired
from skinlab.workflows.sets import expand_sets


@dataclass(frozen=True)
class Job:
    config: dict[str, Any]
    choices: dict[str, str]
    """The option that each group has."""
    overrides: tuple[str, ...]
    differences: tuple[str, ...] = ()
    """What sets it apart from the other jobs of its sweep."""
    sweep: str = ""
    config_dir: Path | None = None

    @property
    def label(self) -> str:
        return " ".join(self.differences) or "-".join(self.choices[group] for group in ("backbone", "fusion", "loss"))

    @property
    def networks(self) -> str:
        nodes = self.config["fusion"].get("members") or [self.config["backbone"]]
        return " + ".join(node.get("name") or node["_target_"] for node in nodes)

    def typed(self, key: str) -> list[str]:
        """The overrides at or below a key."""
        return [text for text in self.overrides if f"{key_of(text)}.".startswith(f"{key}.")]


def search_path(config_dir: Path | None) -> list[str]:
    """The override that adds a user's own folder of config groups."""
    if not config_dir:
        return []
    if not config_dir.is_dir():
        raise UserError(f"--config-dir {config_dir} is not a folder.")
    return [f"hydra.searchpath=[pkg://skinlab.experiments,{quoted(f'file://{config_dir.resolve()}')}]"]


def compose_jobs(overrides: Sequence[str], sweep: bool = False, config_dir: Path | None = None) -> list[Job]:
    combinations = expanded([repaired(text, sweep) for text in overrides], sweep)
    if config_dir:  # its classes lie in the current folder, which only `python -m` puts on the path
        sys.path.append(str(Path.cwd()))
    with hydra.initialize_config_module("skinlab.conf", version_base="1.3"):
        jobs = [_job(combination, config_dir) for combination in combinations]
    common = set.intersection(*map(set, combinations))
    name = f"sweep-{digest(combinations)[:8]}" if sweep else "single runs"
    return [replace(job, differences=tuple(o for o in job.overrides if o not in common), sweep=name) for job in jobs]


def _job(overrides: tuple[str, ...], config_dir: Path | None) -> Job:
    search = search_path(config_dir)
    config = _compose([*overrides, *search])
    _refuse_hydras_sweeping(config)
    choices = {group: option for group, option in config.hydra.runtime.choices.items() if group in config}
    if config.hydra.runtime.choices["experiment"]:
        # What an experiment sets inside a group would otherwise beat the option that the user typed.
        retyped = [group for group in map(key_of, overrides) if group in choices]
        theirs = [text for text in overrides if re.split(r"[.@/]", key_of(text))[0] in retyped]
        plain = _compose([*theirs, *search]) if retyped else config
        for group in retyped:
            with open_dict(config):
                config[group] = plain[group]
    with open_dict(config):
        del config["hydra"]
    try:
        resolved = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} needs a value. Pass {error.full_key}=...") from None
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    if "members" in resolved["fusion"]:
        choices["backbone"] = expand_members(resolved, list(map(key_of, overrides)), search)
    expand_sets(resolved, search)
    return Job(resolved, choices, overrides, config_dir=config_dir and config_dir.resolve())


def _refuse_hydras_sweeping(config: DictConfig) -> None:
    """The jobs come from the command line alone, so a sweep in a config file would be passed over."""
    sweeper = config.hydra.sweeper
    if config.hydra.runtime.choices["hydra/sweeper"] != "basic" or sweeper.params or config.hydra.mode:
        raise UserError(
            "hydra.sweeper and hydra.mode have no effect here, also in an experiment's file. Remove them, and list the "
            "values after -m, as in -m seed=0,1,2. For a search, use a W&B sweep."
        )


def _compose(overrides: list[str]) -> DictConfig:
    try:
        return hydra.compose("train", overrides, return_hydra_config=True)
    except MissingConfigException as error:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        options = ", ".join(name for name in error.options or () if not name.startswith("_"))
        any_timm = " For any other timm model, pass backbone.name=NAME." if group == "backbone" else ""
        own = f"For your own {group}/{option}.yaml, pass --config-dir with the folder that holds {group}/."
        raise UserError(f"{group} has no option {option!r}. Choose from: {options}.{any_timm} {own}") from None
    except (HydraException, OmegaConfBaseException) as error:
        unknown = re.match(r"Could not override '([^']+)'", str(error))
        if not unknown:
            raise UserError(str(error.__cause__ or error).splitlines()[0]) from None
        raise UserError(_unknown_key_message(unknown[1], overrides)) from None


def _unknown_key_message(key: str, overrides: list[str]) -> str:
    loader = GlobalHydra.instance().config_loader()
    groups = {*loader.list_groups(""), "experiment", "hydra.searchpath"} - {"hydra"}
    config = hydra.compose("train", [text for text in overrides if key_of(text) in groups])
    known = list(_keys(cast(dict[str, Any], OmegaConf.to_container(config))))
    if key.startswith("data.") and "data.root" not in known and key != "data.limit":
        return f"There is no setting {key} for generated data. To read your own folder, add data=local."
    whole, in_part = ([name for name in known if name.endswith(sign + key)] for sign in "._")
    similar = whole or in_part or difflib.get_close_matches(key, known, 2)
    hint = f"Did you mean {' or '.join(similar[:2])}?" if similar else "--help lists the settings."
    return f"There is no setting {key} with these options. {hint}"


def _keys(node: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in node.items():
        if not key.startswith("_"):
            yield prefix + key
            if isinstance(value, dict):
                yield from _keys(value, f"{prefix}{key}.")
