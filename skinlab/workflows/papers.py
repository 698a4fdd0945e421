"""From a paper and a command line to the jobs of its grid."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import PositiveInt

from skinlab.building import naming_keys
from skinlab.errors import UserError
from skinlab.reproduction.paper import Options, Paper, Protocol, Scale, cell_name
from skinlab.settings import Settings
from skinlab.workflows.jobs import Job, compose_jobs
from skinlab.workflows.overrides import key_of

# These hold for any option of their group, so they stay when a later layer chooses another.
_FOR_ANY_OPTION = "data.limit", "data.missing_images", "backbone.pretrained"
WITHOUT_EFFECT = "output_dir", "logger", "workers", "trainer.accelerator", "data.root", "data.mirror"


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
            seeds = [first.config["seed"] + repeat for repeat in range(1, self.repeats)]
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
        label += [f"protocol={protocol}"] * (protocol != "paper") + [f"seed={job.config['seed']}"] * (self.repeats > 1)
        return replace(job, differences=tuple(label), sweep=f"{self.paper.name}-{self.scale}")


def _merged(layers: Sequence[Sequence[str]]) -> list[str]:
    """A layer replaces the earlier ones' overrides of the same key, and those inside a group that it chooses anew."""
    merged: list[str] = []
    for layer in layers:
        keys = set(map(key_of, layer))
        replaced = keys | {key for key in map(key_of, merged) if key.split(".")[0] in keys} - {*_FOR_ANY_OPTION}
        merged = [*(text for text in merged if key_of(text) not in replaced), *layer]
    return merged


def _differences(ours: Job, theirs: Job) -> Iterator[str]:
    # Another option of a group is one departure, not one for each of its keys.
    swapped = [group for group in theirs.choices if ours.choices[group] != theirs.choices[group]]
    networks_swapped = ours.networks != theirs.networks
    if networks_swapped:
        yield f"The network is {ours.networks} instead of {theirs.networks}"
    skipped = [*WITHOUT_EFFECT, *(group for group in swapped if group != "backbone")]
    if ours.config["cache_size"] == ours.config["image_size"]:
        skipped.append("cache_size")
    for group in swapped:
        if group not in ("backbone", "data", "logger"):  # other data is judged by its cohort
            yield f"{group} is {ours.choices[group]} instead of {theirs.choices[group]}"
    used, published = dict(flattened(ours.config)), dict(flattened(theirs.config))
    for key in {**published, **used}:
        of_network = key.startswith(("backbone.", "fusion.members."))
        if any(f"{key}.".startswith(f"{prefix}.") for prefix in skipped):
            continue
        if of_network and key.endswith(".weights"):  # the same weights from a file, for all we know
            continue
        if of_network and networks_swapped and not (key.endswith(".pretrained") and used.get(key) is False):
            continue
        if used.get(key) != published.get(key):
            yield f"{key} is {_as_typed(used.get(key))} instead of {_as_typed(published.get(key))}"


def flattened(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted key. A list of plain values is one value."""
    if isinstance(node, list) and any(isinstance(item, dict) for item in node):
        node = dict(enumerate(node))
    if isinstance(node, dict):
        for name, value in node.items():
            yield from flattened(value, f"{key}.{name}" if key else name)
    else:
        yield key, node


def _as_typed(value: object) -> str:
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
