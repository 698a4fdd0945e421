"""A paper's cells, as configs. Run this file to rewrite `pinned/` after a deliberate change to a paper."""

from functools import cache
from pathlib import Path

import pytest
import yaml

from skinlab.reproduction.figures import SECTIONS
from skinlab.reproduction.paper import Paper, cell_name
from skinlab.runs.options import flattened
from skinlab.workflows.papers import NO_DEPARTURE, Request

PAPERS = "paper1", "paper2", "paper3", "paper4"
PINNED = Path(__file__).with_name("pinned")


@cache
def first_jobs(paper, *arguments):
    jobs = Request.read(paper, ["repeats=1", *arguments]).jobs("paper")
    return {cell: repeats[0] for cell, repeats in jobs.items()}


def effective(job):
    """A setting that is null is switched off, so a new one does not disturb the pins."""
    skipped = (*NO_DEPARTURE, "data.release.files", "data.release.single_images", "data.release.base")
    return {key: value for key, value in flattened(job.config) if value is not None and not key.startswith(skipped)}


def pinned_form(paper):
    cells = {cell: effective(job) for cell, job in first_jobs(paper).items()}
    first = next(iter(cells.values()))
    shared = {key: value for key, value in first.items() if all(c.get(key) == value for c in cells.values())}
    own = {cell: {key: value for key, value in keys.items() if key not in shared} for cell, keys in cells.items()}
    return {"every cell": shared, **own}


@pytest.mark.parametrize("paper", PAPERS)
def test_each_cell_has_its_pinned_config(paper):
    assert pinned_form(paper) == yaml.safe_load((PINNED / f"{paper}.yaml").read_text())


@pytest.mark.parametrize("paper", PAPERS)
def test_a_paper_sets_its_keys_itself(paper):
    experiment = Path(__file__).parents[2] / "experiments" / "experiment" / f"{paper}.yaml"
    written = dict(flattened(yaml.safe_load(experiment.read_text())))
    chosen_by_option = "data.", "fusion.members.", "fusion.optimizers.", "optimizer.kind", "trainer.devices"
    for job in first_jobs(paper).values():
        inherited = [
            key
            for key, value in effective(job).items()
            if not (key in written or job.typed(key) or key.startswith(chosen_by_option) or value is False)
        ]
        assert [key for key in inherited if not key.endswith(("_target_", "dense_layers"))] == []


@pytest.mark.parametrize("name", PAPERS)
def test_a_papers_file_names_only_what_exists(name):
    paper = Paper.named(name)
    cells = {*paper.members, *map(cell_name, paper.cells)}
    assert set(paper.published) <= cells
    assert {cell for _, *pair in paper.comparisons() for cell in pair} <= cells
    assert {claim for claim, *_ in paper.comparisons()} == set(paper.claims)
    assert set(paper.figures) <= set(SECTIONS)
    assert {option for scale in paper.scales.values() for option in scale.stand_ins} <= set().union(*paper.grid)


def test_smoke_keeps_the_papers_own_networks():
    networks = {cell: job.networks for cell, job in first_jobs("paper3", "scale=smoke").items()}
    assert networks == {cell: job.networks for cell, job in first_jobs("paper3").items()}


def test_an_override_reaches_every_cell_and_beats_the_scale():
    typed = "scale=small", "backbone=resnet18", "image_size=48", "data=local", "data.root=some where"
    for job in first_jobs("paper1", *typed).values():
        assert (job.networks, job.config["image_size"]) == ("resnet18.a1_in1k", 48)
        assert (job.config["data"]["root"], job.config["data"]["limit"]) == ("some where", 2500)


def test_repeats_count_up_from_the_given_seed():
    jobs = Request.read("paper3", ["seed=7", "repeats=2"]).jobs("strict")["hybrid"]
    assert [(job.config["seed"], job.choices["split"]) for job in jobs] == [(7, "grouped"), (8, "grouped")]


def test_departures_name_what_changed_and_nothing_else():
    request = Request.read("paper3", ["repeats=1", "output_dir=elsewhere", "data.root=x", "loss=focal", "batch_size=4"])
    assert request.departures("paper", request.jobs("paper")) == [
        "loss is focal instead of ce.",
        "batch_size is 4 instead of 32.",
        "repeats is 1 instead of 5.",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["paper5"], "Choose from: paper1, paper2, paper3, paper4"),
        (["paper1", "scale=tiny"], "scale=tiny: should be 'full', 'small' or 'smoke'"),
        (["paper1", "experiment=demo"], "would replace all of paper1's settings"),
        (["paper1", "trainer.max_epoch=1"], "Did you mean trainer.max_epochs"),
        (["paper1", "hydra/launcher=joblib"], "one cell at a time"),
        (["paper3", "seed=first"], "seed: should be a valid integer"),
        (["paper3", "backbone=resnet18"], "fusion.members"),
    ],
)
def test_mistakes_are_refused_before_any_work(skinlab, arguments, message):
    outcome = skinlab("reproduce", *arguments)
    assert outcome.code == 1
    assert message in outcome.err
    assert not Path("runs").exists()


if __name__ == "__main__":
    for name in PAPERS:
        text = yaml.safe_dump(pinned_form(name), sort_keys=False, default_flow_style=None, width=1000)
        (PINNED / f"{name}.yaml").write_text(text)
