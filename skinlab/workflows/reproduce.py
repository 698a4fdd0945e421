"""`skinlab reproduce`: trains a paper's grid, and writes our numbers beside the published ones."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import get_args

from skinlab.errors import UserError
from skinlab.models import WeightedCrossEntropy
from skinlab.reproduction.findings import Cell, Findings
from skinlab.reproduction.page import write_reproduction
from skinlab.reproduction.paper import Protocol
from skinlab.terminal import say
from skinlab.workflows.assembly import preprocessing_for
from skinlab.workflows.jobs import Job
from skinlab.workflows.papers import Request
from skinlab.workflows.planning import Plan, plan_jobs
from skinlab.workflows.sweep import sweep

_Grid = dict[str, list[Plan]]


def reproduce(request: Request) -> None:
    say(f"{request.paper.name} at scale={request.scale}: {request.paper.title}", "bold")
    jobs = {protocol: request.jobs(protocol) for protocol in request.protocols}
    grids = {protocol: _planned(cells) for protocol, cells in jobs.items()}
    sweep([plan for grid in grids.values() for plan in _plans(grid)])
    for protocol in {*get_args(Protocol)} - {*grids}:  # an earlier command may have trained it
        with suppress(UserError):
            grid = _planned(request.jobs(protocol))
            if all(plan.run.finished for plan in _plans(grid)):
                grids[protocol] = grid
    findings = [_findings(request, protocol, grids[protocol]) for protocol in sorted(grids)]
    write_reproduction(findings, _plans(grids[request.protocols[0]])[0].config.output_dir.expanduser())


def _planned(jobs: Mapping[str, Sequence[Job]]) -> _Grid:
    plans = iter(plan_jobs([job for repeats in jobs.values() for job in repeats]))
    return {cell: [next(plans) for _ in repeats] for cell, repeats in jobs.items()}


def _plans(grid: _Grid) -> list[Plan]:
    return [plan for repeats in grid.values() for plan in repeats]


def _findings(request: Request, protocol: Protocol, grid: _Grid) -> Findings:
    departures = request.departures(protocol, {cell: [plan.job for plan in plans] for cell, plans in grid.items()})
    first = next(iter(grid.values()))
    members = zip(request.paper.members, zip(*(plan.members for plan in first), strict=True), strict=False)
    cells = {
        name: Cell([plan.run for plan in plans], plans[0].job.networks, preprocessing_for(plans[0].config))
        for name, plans in [*members, *grid.items()]
    }
    cohort = first[0].cohort
    weights = WeightedCrossEntropy(cohort.counts()["train"].tolist()).weights.tolist()
    return Findings(request.paper, request.scale, protocol, cohort, cells, departures, weights)
