"""Decides, before anything trains, which run each job is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from skinlab.building import build, targets
from skinlab.data import Cohort
from skinlab.errors import UserError
from skinlab.models.architecture import backbone_nodes
from skinlab.runs import Identity, Run
from skinlab.runs.provenance import provenance
from skinlab.workflows.assembly import Config, checked_config, ensemble_for, member_configs
from skinlab.workflows.jobs import Job

_IMAGE_GROUPS = "backbone", "preprocessing", "augmentation"


@dataclass(frozen=True)
class Plan:
    job: Job
    config: Config
    cohort: Cohort
    identity: Identity
    run: Run
    members: tuple["Plan", ...] = ()
    """Of an ensemble."""

    def change(self) -> str | None:
        """What keeps an earlier run with the same settings from being reused, if there is one."""
        name = self.run.folder.name.rpartition("-")[0]
        changes = []
        for run in Run.all_in(self.run.folder.parent):
            if run == self.run or run.folder.name.rpartition("-")[0] != name:
                continue
            earlier = Identity(**run.config["identity"])
            same_data = earlier.cohort == self.identity.cohort
            same_source = all(run.config[key] == self.job.config[key] for key in ("data", "split"))
            if earlier.config == self.identity.config and (same_data or same_source):
                changes.append(["data"] * (not same_data) + ["training code"] * (earlier.code != self.identity.code))
        return " and ".join(min(changes, key=len)) if changes else None

    @property
    def record(self) -> dict[str, Any]:
        """How the run came about, for its `config.yaml`."""
        how = {"choices": self.job.choices, "overrides": list(self.job.overrides)}
        return how | provenance(targets(self.job.config))


def plan_jobs(jobs: Sequence[Job]) -> list[Plan]:
    """Jobs with the same data settings share one reading of it."""
    configs = [checked_config(job.config) for job in jobs]
    for config in configs:  # quick checks first: reading the data can take minutes
        for key in ("trainer", "split", "optimizer", "schedule", "augmentation", "metadata", "logger"):
            build(getattr(config, key), key)
    read: dict[str, Cohort] = {}
    split: dict[str, Cohort] = {}
    plans = []
    for job, config in zip(jobs, configs, strict=True):
        data_key, split_key = json.dumps(config.data), json.dumps([config.data, config.split])
        if data_key not in read:
            needs_metadata = any(other.uses_metadata for other in configs if other.data == config.data)
            read[data_key] = build(config.data, "data").read(needs_metadata)
        if split_key not in split:
            split[split_key] = build(config.split, "split")(read[data_key])
        plans.append(_plan(job, config, split[split_key]))
    _refuse_idle_overrides(plans)
    return plans


def _plan(job: Job, config: Config, cohort: Cohort) -> Plan:
    unused = _unused_groups(config)
    effective = {key: value for key, value in job.config.items() if key not in unused}
    identity = Identity.of(effective, cohort, targets(effective))
    backbone = job.config["backbone"]["name"] if job.typed("backbone.name") else job.choices["backbone"]
    parts = [job.choices["fusion"], job.choices["loss"], f"seed{config.seed}"]
    name = "-".join(parts if "backbone" in unused else [backbone, *parts])
    run = Run.locate(config.output_dir.expanduser(), name, identity)
    return Plan(job, config, cohort, identity, run, _members(job, config, cohort) if config.is_ensemble else ())


def _members(job: Job, config: Config, cohort: Cohort) -> tuple[Plan, ...]:
    if ensemble_for(config).method == "search" and cohort.part("val").empty:
        raise UserError("fusion.method=search needs a validation split, and this split has none. Use split=grouped.")
    jobs = [
        Job(member, job.choices | {"backbone": name, "fusion": "member"}, job.overrides)
        for member, name in zip(member_configs(job.config), job.choices["backbone"].split("+"), strict=True)
    ]
    return tuple(_plan(member, checked_config(member.config), cohort) for member in jobs)


def _unused_groups(config: Config) -> dict[str, str]:
    unused = {}
    if not config.uses_metadata:
        unused["metadata"] = "the fusion head uses no metadata. Add fusion=metadata_concat, or remove it"
    if not backbone_nodes(config.backbone, config.fusion):
        unused |= dict.fromkeys(_IMAGE_GROUPS, "the fusion head uses no images. Remove it")
    return unused


def _idle_keys(plan: Plan) -> dict[str, str]:
    """Settings that exist, but that this job ignores, and why."""
    idle = _unused_groups(plan.config)
    if plan.cohort.part("val").empty:
        idle["trainer.monitor"] = "this split has no validation part. Remove it, or use split=grouped"
    if plan.cohort.given_split_binds and plan.job.choices["split"] == "grouped":
        idle["split.test"] = "the table's own split column is followed. Add data.columns.split=none, or remove it"
    return idle


def _refuse_idle_overrides(plans: Sequence[Plan]) -> None:
    """In a sweep, an override needs to matter to one job only."""
    idle = [_idle_keys(plan) for plan in plans]
    for key, reason in idle[0].items():
        if (typed := plans[0].job.typed(key)) and all(key in keys for keys in idle):
            raise UserError(f"{typed[0]} has no effect, because {reason}.")
