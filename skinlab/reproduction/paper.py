"""What a file in `experiments/papers` holds."""

import itertools
from collections.abc import Iterator
from importlib.resources import files
from typing import Literal, Self

import yaml
from pydantic import PositiveInt

from skinlab.errors import UserError
from skinlab.settings import Settings

Scale = Literal["full", "small", "smoke"]
Protocol = Literal["paper", "strict"]
Overrides = str
"""As on a command line, separated by spaces."""
Options = tuple[str, ...]
"""One option from each axis of the grid, which makes a cell."""


class Reduction(Settings):
    overrides: Overrides = ""
    stand_ins: dict[str, Overrides] = {}
    """For the cells that have this option."""
    repeats: PositiveInt | None = None


class Claim(Settings):
    """Each option in `better` beats each in `than`, with the other axes held still."""

    better: list[str]
    than: list[str]


class Paper(Settings):
    name: str
    """Also the name of the experiment that the grid varies."""
    title: str
    images: PositiveInt
    classes: PositiveInt
    repeats: PositiveInt = 1
    members: list[str] = []
    """Names for the members of the grid's ensembles, which are then cells too."""
    grid: list[dict[str, Overrides]]
    strict: Overrides
    scales: dict[Scale, Reduction]
    metrics: list[str]
    published: dict[str, dict[str, float]]
    claims: dict[str, Claim]
    figures: list[str]
    assumed: list[str]
    remarks: list[str]

    @classmethod
    def named(cls, name: str) -> Self:
        known = {file.name.removesuffix(".yaml"): file for file in (files("skinlab.experiments") / "papers").iterdir()}
        if name not in known:
            raise UserError(f"There is no paper {name!r}. Choose from: {', '.join(sorted(known))}.")
        return cls(name=name, **yaml.safe_load(known[name].read_text(encoding="utf-8")))

    @property
    def cells(self) -> list[Options]:
        return list(itertools.product(*self.grid))

    def layers(self, cell: Options, protocol: Protocol, scale: Scale) -> list[list[str]]:
        """A cell's overrides. A later layer beats an earlier one."""
        reduction = self.scales.get(scale, Reduction())
        texts = [
            f"experiment={self.name}",
            *(axis[option] for axis, option in zip(self.grid, cell, strict=True)),
            self.strict if protocol == "strict" else "",
            reduction.overrides,
            *(reduction.stand_ins.get(option, "") for option in cell),
        ]
        return [text.split() for text in texts]

    def comparisons(self) -> Iterator[tuple[str, str, str]]:
        """Each claim with the names of two cells, of which the first should be better."""
        for text, claim in self.claims.items():
            for cell, better, worse in itertools.product(self.cells, claim.better, claim.than):
                if better in cell:
                    yield text, cell_name(cell), cell_name(tuple(worse if part == better else part for part in cell))


def cell_name(cell: Options) -> str:
    return ", ".join(cell)
