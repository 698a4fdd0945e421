"""Builds a model from its description, for training and for loading alike."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from skinlab.building import build, takes, target_of
from skinlab.models.backbones import Backbone
from skinlab.models.classifier import Classifier


def build_model(
    backbone: Mapping[str, Any] | None, fusion: Mapping[str, Any], image_size: int, classes: int, metadata_features: int
) -> Classifier:
    """`backbone` and `fusion` are those config groups. A head's `members` take the place of the backbone."""
    backbones: list[Backbone] = [
        build(node, key, image_size=image_size) for key, node in backbone_nodes(backbone, fusion).items()
    ]
    widths = [member.width for member in backbones]
    head: nn.Module = build(
        {key: value for key, value in fusion.items() if key not in ("members", "optimizers")},
        "fusion",
        image_features=sum(widths),
        branch_features=widths,
        metadata_features=metadata_features,
        classes=classes,
    )
    return Classifier(backbones, head)


def backbone_nodes(backbone: Mapping[str, Any] | None, fusion: Mapping[str, Any]) -> dict[str, Any]:
    """The config of each backbone that the model has, by its key."""
    if "members" in fusion:
        return {f"fusion.members.{index}": member for index, member in enumerate(fusion["members"])}
    return {"backbone": backbone} if takes(target_of(fusion, "fusion"), "image_features") else {}
