"""Expands the short names in `fusion.members` and `fusion.optimizers` into whole configs."""

from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from skinlab.errors import UserError


def expand_members(config: dict[str, Any], typed_keys: list[str], search: list[str]) -> str:
    """Changes `config` in place, and returns a name for the members. Hydra must be initialised."""
    fusion = config["fusion"]
    if clash := [key for key in typed_keys if key.split(".")[0] == "backbone" and key != "backbone.pretrained"]:
        raise UserError(
            f"{clash[0]} has no effect, because this fusion has several backbones. "
            "Choose them with 'fusion.members=[resnet18,densenet121]', and give one its settings as in "
            "{option:resnet18,weights:FILE}."
        )
    if not isinstance(fusion["members"], list) or not fusion["members"]:
        raise UserError("fusion.members must be a list of backbones, such as [resnet18,densenet121].")
    members = list(map(_name_and_settings, fusion["members"]))
    pretrained = config["backbone"].get("pretrained", True)
    fusion["members"] = [_backbone(name, pretrained, search) | settings for name, settings in members]
    config["backbone"] = None
    if fusion.get("over_folds") is True and config["split"].get("fold", 0) is None:
        config["split"]["fold"] = 0
    if "optimizers" in fusion:
        chosen = [*(fusion["optimizers"] or []), *[None] * len(members)][: len(members)]
        fusion["optimizers"] = [_optimizer(entry, config["optimizer"], search) for entry in chosen]
    return "+".join(name for name, _ in members)


def _name_and_settings(entry: object) -> tuple[str, dict[str, Any]]:
    if not isinstance(entry, dict):
        return str(entry), {}
    if "option" not in entry:
        raise UserError("A member or optimiser with settings is written like {option: vgg16, weights: FILE}.")
    return entry["option"], {key: value for key, value in entry.items() if key != "option"}


def _optimizer(entry: object, run_optimizer: dict[str, Any], search: list[str]) -> dict[str, Any]:
    if entry is None:
        return dict(run_optimizer)
    name, settings = _name_and_settings(entry)
    return option_config("optimizer", name, search) | {"lr": run_optimizer["lr"]} | settings


def _backbone(name: str, pretrained: bool, search: list[str]) -> dict[str, Any]:
    """An option of the `backbone` group, or else a timm name."""
    node = option_config(
        "backbone", name, search, otherwise=option_config("backbone", "resnet18", search) | {"name": name}
    )
    return node | {"pretrained": pretrained} if "pretrained" in node else node


def option_config(group: str, name: str, search: list[str], otherwise: dict[str, Any] | None = None) -> dict[str, Any]:
    options = GlobalHydra.instance().config_loader().get_group_options(group, config_name="train", overrides=search)
    if name in options:
        return cast(dict[str, Any], OmegaConf.to_container(hydra.compose(f"{group}/{name}", search)[group]))
    if otherwise is None:
        raise UserError(f"{group} has no option {name!r}. Choose from: {', '.join(options)}.")
    return otherwise
