"""All that a trained model needs besides its weights. It holds no path, id or image, and names no foreign code."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import Field
from torch import nn

from skinlab import data, models, preprocessing
from skinlab.building import naming_keys, target_names
from skinlab.data.cohort import METADATA
from skinlab.errors import UserError, some
from skinlab.evaluation import Ensemble
from skinlab.evaluation.priors import Prior
from skinlab.models.architecture import backbone_nodes
from skinlab.runs import FORMAT_VERSION, Run
from skinlab.runs.folder import read_record, reading
from skinlab.settings import Settings

BUNDLE_RECIPE = "recipe.yaml"
Node = dict[str, Any]
_Size = Annotated[int, Field(ge=8, le=2048)]
_OWN_CLASSES = frozenset(
    f"{package.__name__}.{name}"
    for package, base in ((models, nn.Module), (preprocessing, preprocessing.Step), (data, data.MetadataEncoding))
    for name, value in vars(package).items()
    if isinstance(value, type) and issubclass(value, base)
)
_DOWNLOADING = "skinlab.models.TimmBackbone", "skinlab.models.TorchvisionBackbone"
"""These are pretrained unless their config says otherwise."""


class Architecture(Settings):
    backbone: Node | None
    fusion: Node

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        fusion = {key: value for key, value in config["fusion"].items() if key != "optimizers"}
        return cls(backbone=config["backbone"], fusion=fusion).untrained()

    def untrained(self) -> Self:
        """Building it neither downloads nor opens a file."""
        members = {"members": list(map(_untrained, self.fusion["members"]))} if "members" in self.fusion else {}
        return type(self)(backbone=self.backbone and _untrained(self.backbone), fusion=self.fusion | members)

    @property
    def backbones(self) -> list[Node]:
        return list(backbone_nodes(self.backbone, self.fusion).values())


def _untrained(node: Node) -> Node:
    switches = {"pretrained": False, "weights": None}
    if node["_target_"] not in _DOWNLOADING:  # a user's class may take neither
        return node | {key: value for key, value in switches.items() if key in node}
    if ":" in str(node.get("name")):  # timm fetches hf-hub:NAME, and opens local-dir:PATH
        raise ValueError(f"the backbone {node['name']} is a place, not an architecture")
    return node | switches


def _patient_prefix(cohort: Path) -> str | None:
    """Told from the ids that training gave, such as `patient_007/IMG_1`."""
    if not cohort.is_file():
        return None
    with reading(cohort):
        rows = pd.read_csv(cohort, dtype=str, keep_default_na=False, nrows=1000)
        parts = (name.partition("/") for name in rows["image_id"])
    prefixes = Counter(
        folder.removesuffix(patient) if name and folder.endswith(patient) else None
        for (folder, _, name), patient in zip(parts, rows.get("patient", ()), strict=False)
        if patient
    )
    return max(prefixes, key=prefixes.__getitem__, default=None)


class Recipe(Settings):
    format_version: int = FORMAT_VERSION
    classes: Annotated[list[str], Field(min_length=2)]
    malignant: list[str]
    prior: Prior
    steps: dict[str, Node]
    cache_size: _Size
    image_size: _Size
    metadata: Node
    metadata_features: list[str]
    """Empty if the model uses no metadata."""
    metadata_fields: list[str]
    """Those of age, sex and site that training knew for any image."""
    columns: dict[str, str] = {}
    synonyms: dict[str, dict[str, str | None]] = {}
    """With `columns`, how the training table spelled its metadata."""
    patient_prefix: str | None = None
    """If each patient had a folder in training, what stood before the id in its name. A few images cannot show that."""
    networks: Annotated[list[Architecture], Field(min_length=1)]
    ensemble: Ensemble = Ensemble()

    @classmethod
    def of_run(cls, run: Run) -> Self:
        if "evaluated" in run.config:
            raise UserError(f"{run.folder} holds scores and no model. Name the run: {run.config['evaluated']}.")
        config, fields = run.config, [*METADATA, "image", "folder", "patient"]
        patient_prefix = _patient_prefix(run.folder / "cohort.csv")
        with reading(run.config_file):
            columns, synonyms = config["data"].get("columns", {}), config["data"].get("synonyms", {})
            return cls._checked(
                {key: config[key] for key in ("classes", "malignant", "prior", "cache_size", "image_size", "metadata")},
                steps={name: node for name, node in config["preprocessing"]["steps"].items() if node},
                metadata_features=config["metadata_features"],
                metadata_fields=config.get("metadata_fields", METADATA),
                columns={role: columns[role] for role in fields if columns.get(role) not in (None, "auto", "none")},
                synonyms={role: synonyms[role] for role in METADATA if synonyms.get(role)},
                patient_prefix=patient_prefix,
                networks=[Architecture.of(member.config) for member in run.members or [run]],
                ensemble=config.get("ensemble", {}),
            )

    @classmethod
    def of_bundle(cls, folder: Path) -> Self:
        with reading(folder / BUNDLE_RECIPE) as file:
            recipe = cls._checked(read_record(file))
            return recipe.model_copy(update={"networks": [network.untrained() for network in recipe.networks]})

    @classmethod
    def _checked(cls, record: Mapping[str, Any], **more: Any) -> Self:
        try:
            with naming_keys(""):
                return cls(**record, **more)
        except UserError as error:  # nothing that the user typed is at fault
            raise ValueError(str(error).rstrip(".")) from None

    def refuse_foreign_code(self, folder: Path) -> None:
        record = self.model_dump()
        slots = [node for net in self.networks for node in net.fusion.get("members", [net.backbone]) if node]
        if sum(name in _DOWNLOADING for name in target_names(record)) > sum(
            n["_target_"] in _DOWNLOADING for n in slots
        ):
            raise UserError(f"{folder} names a backbone where none belongs, and building it could download a file.")
        if foreign := foreign_classes(record):
            raise UserError(
                f"{folder} names code that is not one of skinlab's models or steps: {some(foreign)}. Loading would "
                "import and run it. If you trust that code, pass --trust, or trust=True in Python."
            )


def foreign_classes(node: Any) -> list[str]:
    """Told from the names alone, since an import already runs code."""
    return sorted(set(target_names(node)) - _OWN_CLASSES)
