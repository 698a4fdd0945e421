"""From a paper and a command line to the jobs of its grid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import PositiveInt, TypeAdapter

from skinlab.building import naming_keys
from skinlab.errors import UserError
from skinlab.reproduction.paper import Options, Paper, Protocol, Scale, cell_name
from skinlab.runs.options import WITHOUT_EFFECT, as_text, flattened, is_within
from skinlab.settings import Seed, Settings
from skinlab.workflows.jobs import Job, compose_jobs
from skinlab.workflows.overrides import key_of

# These hold for any option of their group, so they stay when a later layer chooses another.
_FOR_ANY_OPTION = "data.limit", "data.missing_images", "backbone.pretrained"
NO_DEPARTURE = *WITHOUT_EFFECT, "trainer.accelerator", "data.root", "data.mirror"


class _Choices(Settings):
    scale: Scale = "full"
    protocol: Protocol | Literal["both"] = "paper"
    repeats: PositiveInt | None = None


@dataclass(frozen=True)
class Request:
    paper: Paper
    scale: Scale
    protocols: tuple[Protocol, ...]
    repeats: int
    overrides: tuple[str, ...]

    @classmethod
    def read(cls, name: str, arguments: Sequence[str]) -> "Request":
        paper = Paper.named(name)
        own = [text for text in arguments if key_of(text) in _Choices.model_fields]
        overrides = tuple(text for text in arguments if text not in own)
        if "experiment" in map(key_of, overrides):
            raise UserError(f"experiment= would replace all of {name}'s settings. Remove it, or use skinlab train.")
        if of_hydra := [text for text in overrides if key_of(text).startswith("hydra")]:
            raise UserError(f"{of_hydra[0]} has no effect, because reproduce trains one cell at a time. Remove it.")
        given: dict[str, Any] = {key_of(text): text.partition("=")[2] for text in own}
        if set(given.get("protocol", "").split(",")) == {"paper", "strict"}:
            given["protocol"] = "both"
        with naming_keys(""):
            choices = _Choices(**given)
        reduction = paper.scales.get(choices.scale)
        repeats = choices.repeats or (reduction and reduction.repeats) or paper.repeats
        protocols: tuple[Protocol, ...] = ("paper", "strict") if choices.protocol == "both" else (choices.protocol,)
        return cls(paper, choices.scale, protocols, repeats, overrides)

    def jobs(self, protocol: Protocol) -> dict[str, list[Job]]:
        """Each cell's repeats."""
        jobs = {}
        for cell in self.paper.cells:
            first = self._job(cell, protocol)
            with naming_keys("seed"):
                first_seed = TypeAdapter(Seed).validate_python(first.config["seed"])
            seeds = range(first_seed + 1, first_seed + self.repeats)
            repeats = [first, *(self._job(cell, protocol, f"seed={seed}") for seed in seeds)]
            jobs[cell_name(cell)] = [self._labelled(job, cell, protocol) for job in repeats]
        return jobs

    def departures(self, protocol: Protocol, jobs: Mapping[str, Sequence[Job]]) -> list[str]:
        """Each setting that differs from the paper at full scale, with its cells unless it is in all."""
        cells_with: dict[str, list[str]] = {}
        for cell in self.paper.cells:
            (theirs,) = compose_jobs(_merged(self.paper.layers(cell, protocol, "full")))
            for text in _differences(jobs[cell_name(cell)][0], theirs):
                cells_with.setdefault(text, []).append(cell_name(cell))
        found = [
            f"{text}." if len(cells) == len(jobs) else f"{text}, in: {'; '.join(cells)}."
            for text, cells in cells_with.items()
        ]
        if self.repeats != self.paper.repeats:
            found.append(f"repeats is {self.repeats} instead of {self.paper.repeats}.")
        return found

    def _job(self, cell: Options, protocol: Protocol, *last: str) -> Job:
        return compose_jobs(_merged([*self.paper.layers(cell, protocol, self.scale), self.overrides, last]))[0]

    def _labelled(self, job: Job, cell: Options, protocol: Protocol) -> Job:
        label = [cell_name(cell)]
        if protocol != "paper":
            label.append(f"protocol={protocol}")
        if self.repeats > 1:
            label.append(f"seed={job.config['seed']}")
        return replace(job, differences=tuple(label), sweep=f"{self.paper.name}-{self.scale}")


def _merged(layers: Sequence[Sequence[str]]) -> list[str]:
    """A layer replaces the earlier ones' overrides of the same key, and those inside a group that it chooses anew."""
    merged: list[str] = []
    for layer in layers:
        keys = set(map(key_of, layer))
        inside = {key for key in map(key_of, merged) if key.split(".")[0] in keys and key not in _FOR_ANY_OPTION}
        replaced = keys | inside
        merged = [*(text for text in merged if key_of(text) not in replaced), *layer]
    return merged


def _differences(ours: Job, theirs: Job) -> Iterator[str]:
    # Another option of a group is one departure, not one for each of its keys.
    swapped = [group for group in theirs.choices if ours.choices[group] != theirs.choices[group]]
    networks_swapped = ours.networks != theirs.networks
    if networks_swapped:
        yield f"The network is {ours.networks} instead of {theirs.networks}"
    skipped = [*NO_DEPARTURE, *(group for group in swapped if group != "backbone")]
    if ours.config["cache_size"] == ours.config["image_size"]:
        skipped.append("cache_size")
    for group in swapped:
        if group not in ("backbone", "data", "logger"):  # other data is judged by its cohort
            yield f"{group} is {ours.choices[group]} instead of {theirs.choices[group]}"
    used, published = dict(flattened(ours.config)), dict(flattened(theirs.config))
    for key in {**published, **used}:
        of_network = key.startswith(("backbone.", "fusion.members."))
        if is_within(key, skipped):
            continue
        if of_network and key.endswith(".weights"):  # the same weights from a file, for all we know
            continue
        if of_network and networks_swapped and not (key.endswith(".pretrained") and used.get(key) is False):
            continue
        if used.get(key) != published.get(key):
            yield f"{key} is {as_text(used.get(key))} instead of {as_text(published.get(key))}"
