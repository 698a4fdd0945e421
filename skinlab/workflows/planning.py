"""Decides, before anything trains, which run each job is."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from skinlab.building import build, targets
from skinlab.data import Cohort
from skinlab.errors import Problems, UserError
from skinlab.models.architecture import backbone_nodes
from skinlab.runs import Identity, Run
from skinlab.runs.options import IMAGE_GROUPS
from skinlab.runs.provenance import provenance
from skinlab.workflows.assembly import Config, checked_config, ensemble_for, member_configs
from skinlab.workflows.jobs import Job
from skinlab.workflows.transfer import Start, run_with_cohort


@dataclass(frozen=True)
class Plan:
    job: Job
    config: Config
    cohort: Cohort
    identity: Identity
    run: Run
    members: tuple["Plan", ...] = ()
    """Of an ensemble."""
    start: Start | None = None
    """What `init_from` names."""

    def change(self) -> str | None:
        """What keeps an earlier run with the same settings from being reused, if there is one."""
        name = self.run.folder.name.rpartition("-")[0]
        changes: list[str] = []
        for run in Run.all_in(self.run.folder.parent):
            if run == self.run or run.folder.name.rpartition("-")[0] != name:
                continue
            earlier = Identity(**run.config["identity"])
            same_data = earlier.cohort == self.identity.cohort
            same_source = all(run.config[key] == self.job.config[key] for key in ("data", "split"))
            if earlier.config == self.identity.config and (same_data or same_source):
                is_same = {"data": same_data, "training code": earlier.code == self.identity.code}
                changes.append(" and ".join(part for part, same in is_same.items() if not same))
        return min(changes, key=len, default=None)

    @property
    def record(self) -> dict[str, Any]:
        """How the run came about, for its `config.yaml`."""
        how: dict[str, Any] = {"choices": self.job.choices, "overrides": list(self.job.overrides)}
        if self.job.config_dir:
            how["config_dir"] = str(self.job.config_dir)
        return how | provenance(targets(self.job.config))


def plan_jobs(jobs: Sequence[Job]) -> list[Plan]:
    """Jobs with the same data settings share one reading of it."""
    _check_quickly(jobs)
    origins = [checked_config(job.config).init_from for job in jobs]
    starts = {origin: Start(run_with_cohort(origin)) if origin else None for origin in dict.fromkeys(origins)}
    jobs = [start.adopted(job) if (start := starts[origin]) else job for job, origin in zip(jobs, origins, strict=True)]
    configs = [checked_config(job.config) for job in jobs]
    read: dict[str, Cohort] = {}
    split: dict[str, Cohort] = {}

    def cohort_for(config: Config) -> Cohort:
        data_key, split_key = json.dumps(config.data), json.dumps([config.data, config.split])
        if data_key not in read:
            needs_metadata = any(other.uses_metadata for other in configs if other.data == config.data)
            read[data_key] = build(config.data, "data").read(needs_metadata)
        if split_key not in split:
            split[split_key] = build(config.split, "split")(read[data_key])
        start, cohort = starts[config.init_from], split[split_key]
        return start.holding_out_unseen(cohort) if start else cohort

    plans = [_plan(job, cohort_for, starts[origin]) for job, origin in zip(jobs, origins, strict=True)]
    _refuse_idle_overrides(plans)
    return plans


def _check_quickly(jobs: Sequence[Job]) -> None:
    """Before the data is read, which can take minutes."""
    problems = Problems()
    for job in jobs:
        with problems.collecting():
            checked_config(job.config)
        for key in ("trainer", "split", "optimizer", "schedule", "augmentation", "metadata", "logger"):
            with problems.collecting():
                build(job.config.get(key), key)
    problems.raise_if_any()


def _plan(job: Job, cohort_for: Callable[[Config], Cohort], start: Start | None) -> Plan:
    config = checked_config(job.config)
    cohort, unused = cohort_for(config), _unused_groups(config)
    effective = {key: value for key, value in job.config.items() if key not in unused}
    effective["init_from"] = start and start.digest  # by content, so that the earlier run can be moved
    identity = Identity.of(effective, cohort)
    backbone = job.config["backbone"]["name"] if job.typed("backbone.name") else job.choices["backbone"]
    parts = [job.choices["fusion"], job.choices["loss"], f"seed{config.seed}"]
    name = "-".join(parts if "backbone" in unused else [backbone, *parts])
    run = Run.locate(config.output_dir.expanduser(), name, identity)
    members = tuple(_plan(member, cohort_for, start) for member in _member_jobs(job, config, cohort))
    return Plan(job, config, cohort, identity, run, members, start)


def _member_jobs(job: Job, config: Config, cohort: Cohort) -> list[Job]:
    if not config.is_ensemble:
        return []
    if ensemble_for(config).method == "search" and cohort.part("val").empty:
        raise UserError("fusion.method=search needs a validation split, and this split has none. Use split=grouped.")
    return [
        Job(member, job.choices | {"backbone": name, "fusion": "member"}, job.overrides, config_dir=job.config_dir)
        for member, name in zip(member_configs(job.config), cycle(job.choices["backbone"].split("+")))
    ]


def _unused_groups(config: Config) -> dict[str, str]:
    unused = {}
    if not config.uses_metadata:
        unused["metadata"] = "the fusion head uses no metadata. Add fusion=metadata_concat, or remove it"
    if not backbone_nodes(config.backbone, config.fusion):
        unused |= dict.fromkeys(IMAGE_GROUPS, "the fusion head uses no images. Remove it")
    return unused


def _idle_keys(plan: Plan) -> dict[str, str]:
    """Settings that exist, but that this job ignores, and why."""
    idle = _unused_groups(plan.config)
    if plan.cohort.part("val").empty:
        idle["trainer.monitor"] = "this split has no validation part. Remove it, or use split=grouped"
    idle |= {f"split.{key}": why for key, why in build(plan.config.split, "split").idle(plan.cohort).items()}
    fusion = plan.config.fusion
    if plan.members and fusion["method"] != "search":
        idle["fusion.search_for"] = "no weights are searched. Add fusion.method=search, or remove it"
    if plan.members and plan.config.trainer["freeze_epochs"]:
        idle["fusion.frozen_share"] = "trainer.freeze_epochs takes its place. Remove one of them"
    elif plan.members and fusion["frozen_share"]:
        idle["trainer.freeze_epochs"] = "fusion.frozen_share freezes the members. Set that to 0 instead"
    return idle


def _refuse_idle_overrides(plans: Sequence[Plan]) -> None:
    """In a sweep, an override needs to matter to one job only."""
    idle = [_idle_keys(plan) for plan in plans]
    for key, reason in idle[0].items():
        if (typed := plans[0].job.typed(key)) and all(key in keys for keys in idle):
            raise UserError(f"{typed[0]} has no effect, because {reason}.")
