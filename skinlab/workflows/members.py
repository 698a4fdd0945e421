"""Expands the short names in `fusion.members` and `fusion.optimizers` into whole configs."""

from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from skinlab.errors import UserError

_NAMES_ONE_BACKBONE = "backbone", "backbone.name", "backbone.weights"


def expand_members(config: dict[str, Any], typed_keys: list[str], search: list[str]) -> str:
    """Changes `config` in place, and returns a name for the members. Hydra must be initialised."""
    fusion = config["fusion"]
    if clash := [key for key in typed_keys if key in _NAMES_ONE_BACKBONE]:
        raise UserError(
            f"{clash[0]} has no effect, because this fusion has several backbones. "
            "Choose them with 'fusion.members=[resnet18,densenet121]'."
        )
    if not isinstance(fusion["members"], list) or not fusion["members"]:
        raise UserError("fusion.members must be a list of backbones, such as [resnet18,densenet121].")
    entries = [entry if isinstance(entry, dict) else {"option": str(entry)} for entry in fusion["members"]]
    if not all("option" in entry for entry in entries):
        raise UserError("A member with settings is written {option: vgg16, weights: FILE}.")
    names = [entry.pop("option") for entry in entries]
    pretrained = config["backbone"].get("pretrained", True)
    fusion["members"] = [
        _backbone(name, pretrained, search) | entry for name, entry in zip(names, entries, strict=True)
    ]
    config["backbone"] = None
    if "optimizers" in fusion:
        run_optimizer = config["optimizer"]
        chosen = [*(fusion["optimizers"] or []), *[None] * len(names)][: len(names)]
        fusion["optimizers"] = [
            _option("optimizer", name, search) | {"lr": run_optimizer["lr"]} if name else dict(run_optimizer)
            for name in chosen
        ]
    return "+".join(names)


def _backbone(name: str, pretrained: bool, search: list[str]) -> dict[str, Any]:
    """An option of the `backbone` group, or else a timm name."""
    node = _option("backbone", name, search, otherwise=_option("backbone", "resnet18", search) | {"name": name})
    return node | {"pretrained": pretrained} if "pretrained" in node else node


def _option(group: str, name: str, search: list[str], otherwise: dict[str, Any] | None = None) -> dict[str, Any]:
    options = GlobalHydra.instance().config_loader().get_group_options(group, config_name="train", overrides=search)
    if name in options:
        return cast(dict[str, Any], OmegaConf.to_container(hydra.compose(f"{group}/{name}", search)[group]))
    if otherwise is None:
        raise UserError(f"{group} has no option {name!r}. Choose from: {', '.join(options)}.")
    return otherwise
