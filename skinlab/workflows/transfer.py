"""`init_from=RUN`: training starts from a finished run's backbone."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors.torch

from skinlab.data import Cohort
from skinlab.errors import UserError, some
from skinlab.files import digest
from skinlab.inference.recipe import BUNDLE_RECIPE, Recipe, foreign_classes
from skinlab.models import Classifier
from skinlab.models.architecture import backbone_nodes
from skinlab.runs import Run
from skinlab.runs.folder import reading
from skinlab.runs.overlap import roles_in
from skinlab.workflows.jobs import Job
from skinlab.workflows.overrides import key_of

_Node = dict[str, Any]
_CHOOSING = "backbone", "backbone.name", "fusion.members"
_NOTHING_FROZEN = {"frozen_stages": 0, "frozen_depthwise": False}
_ALLOWED = *_CHOOSING, "backbone.pretrained", *(f"backbone.{key}" for key in _NOTHING_FROZEN)


def run_with_cohort(folder: Path) -> Run:
    """For uses that must know which images the model has seen."""
    if (folder.expanduser() / BUNDLE_RECIPE).exists():
        raise UserError(
            f"{folder} is a bundle, which does not say what images it was trained on, so they could end up among "
            "the test images. Name the run that it was made from."
        )
    return Run.open(folder)


@dataclass(frozen=True)
class Start:
    run: Run

    @cached_property
    def _backbones(self) -> list[tuple[_Node, Path, str]]:
        """Each one's config, its file of weights, and the prefix of its names there."""
        found = []
        for network, member in zip(Recipe.of_run(self.run).networks, self.run.members or [self.run], strict=True):
            # Not `network.backbones`, which imports the head's class.
            nodes = network.fusion.get("members", [network.backbone])
            with reading(member.weights_file) as file, safetensors.safe_open(file, "pt") as weights:
                if any(name.startswith("backbones.") for name in weights.keys()):  # noqa: SIM118 - it is no dict
                    found += [(node, file, f"backbones.{index}.") for index, node in enumerate(nodes)]
        if not found:
            raise UserError(f"init_from={self.run.folder} has no backbone, because it uses no images.")
        return found

    @cached_property
    def digest(self) -> str:
        return digest([digest(file.read_bytes()) for file in dict.fromkeys(file for _, file, _ in self._backbones)])

    def adopted(self, job: Job) -> Job:
        """The job with the run's backbones, or with those of them that the user chose."""
        config, offered = job.config, [node for node, _, _ in self._backbones]
        wanted = list(backbone_nodes(config["backbone"], config["fusion"]).values())
        if not wanted:
            raise UserError("init_from has no effect, because the fusion head uses no images. Remove it.")
        if idle := [text for text in job.typed("backbone") if key_of(text) not in _ALLOWED]:
            raise UserError(f"{idle[0]} has no effect, because init_from gives the backbone. Remove one of them.")
        is_chosen, several = any(key_of(text) in _CHOOSING for text in job.overrides), "members" in config["fusion"]
        if not is_chosen and several == (len(offered) > 1) and not foreign_classes(offered):
            wanted = [_frozen_as(node, config["backbone"] or {}) for node in offered]
        nodes = [_frozen_as(self._find(node)[0], node) for node in wanted]
        if several:
            fusion = config["fusion"] | {"members": nodes}
            if "optimizers" in fusion:
                fusion["optimizers"] = [*fusion["optimizers"], *[config["optimizer"]] * len(nodes)][: len(nodes)]
        changed = {"fusion": fusion} if several else {"backbone": nodes[0]}
        choices = {"backbone": "+".join(map(_name, nodes)), "init_from": self.digest[:8]}
        return replace(job, config=config | changed, choices=job.choices | choices)

    def _find(self, node: _Node) -> tuple[_Node, Path, str]:
        for offered, file, prefix in self._backbones:
            # The job's config is trusted, so the run may name only the code that the job names too.
            is_safe = set(foreign_classes(offered)) <= set(foreign_classes(node))
            if is_safe and (offered["_target_"], _name(offered)) == (node["_target_"], _name(node)):
                return offered, file, prefix
        raise UserError(
            f"init_from={self.run.folder} has the backbone {some((_name(n) for n, _, _ in self._backbones), 9)}, but "
            f"this run asks for {_name(node)}. Choose from those with backbone=NAME, or with 'fusion.members=[...]'."
        )

    def holding_out_unseen(self, cohort: Cohort) -> Cohort:
        roles, split = roles_in(self.run, cohort), cohort.table["split"]
        seen = ((split == "test") & (roles != "")) | ((split == "val") & (roles == "train"))
        licences = dict.fromkeys(filter(None, [cohort.licence or "not recorded", self.run.cohort.licence]))
        cohort = replace(cohort, licence="; before that: ".join(licences)) if self.run.cohort.licence else cohort
        if not seen.any():
            return cohort
        if emptied := sorted(set(split) - set(split[~seen])):
            raise UserError(
                f"init_from={self.run.folder} has learned from every {emptied[0]} image, so none is left to score. "
                "Use other data, or the same split settings as that run."
            )
        return cohort.without(seen, "the run of init_from learned from it or its group").noting(
            f"{seen.sum():,} held-out image(s) are left out, because the run of init_from learned from them."
        )

    def load_into(self, model: Classifier, backbone: _Node | None, fusion: _Node) -> None:
        for target, node in zip(model.backbones, backbone_nodes(backbone, fusion).values(), strict=True):
            _, file, prefix = self._find(node)
            with reading(file):
                saved = safetensors.torch.load_file(file)
            try:
                target.load_state_dict({k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)})
            except RuntimeError:
                raise UserError(
                    f"The weights of init_from={self.run.folder} do not fit {_name(node)}. A transformer needs the "
                    f"size that it was trained at, which is image_size={self.run.config['image_size']}."
                ) from None


def _frozen_as(node: _Node, asked: _Node) -> _Node:
    """Which parts train is for the new run to say."""
    return node | {key: asked.get(key, off) for key, off in _NOTHING_FROZEN.items() if asked.get(key) or key in node}


def _name(node: _Node) -> str:
    """Without the tag of its pretrained weights."""
    return str(node["name"]).partition(".")[0] if "name" in node else node["_target_"].rpartition(".")[2]
