from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.preprocessing import label_binarize

from skinlab.reproduction.paper import Paper
from skinlab.runs import Run

TINY_ENSEMBLE = [
    "fusion.members=[test_resnet,test_convnext,test_efficientnet]",
    "backbone.pretrained=false",
    "image_size=32",
    "trainer.max_epochs=1",
    "data=demo",
    "data.images=60",
]


def read_results(folder):
    return pd.read_csv(f"runs/{folder}/reproduction.csv").set_index(["protocol", "cell", "metric"]).sort_index()


def on_test(run):
    return run.predictions.part("test").table


def test_a_changed_paper_is_scored_but_not_called_a_reproduction(skinlab):
    outcome = skinlab("reproduce", "paper4", *TINY_ENSEMBLE)
    assert outcome.code == 0, outcome.err
    assert "This is not a reproduction" in outcome.out
    runs = Run.all_in(Path("runs"))
    assert sum(not run.members for run in runs) == 3  # six ensembles share them

    results = read_results("paper4-modified")
    assert set(results["scale"]) == {"modified"}
    assert results.loc[("paper", "weights 0.3/0.5/0.2", "accuracy"), "published"] == 0.8691
    assert np.isnan(results.loc[("paper", "weights 0.3/0.5/0.2", "val_accuracy"), "published"])
    (member,) = (on_test(run) for run in runs if run.folder.name.startswith("test_convnext-member"))
    expected = f1_score(member["label"], member["predicted"], average="macro", labels=member["label"].unique())
    assert results.loc[("paper", "ResNet-50", "f1_macro"), "ours"] == pytest.approx(expected, abs=1e-6)

    claims = pd.read_csv("runs/paper4-modified/claims.csv")
    assert len(claims) == 2 * 3 * 2
    for claim in claims.itertuples():
        cell, baseline = (results.loc[("paper", name, claim.metric), "ours"] for name in (claim.cell, claim.baseline))
        assert claim.ours == pytest.approx(cell - baseline, abs=2e-6)
    page = Path("runs/paper4-modified/reproduction.html").read_text()
    assert set(claims["verdict"]) <= {"holds", "reversed", "inconclusive"}
    assert page.count(", inconclusive <small>") == (claims["verdict"] == "inconclusive").sum() > 0
    assert "trainer.max_epochs is 1 instead of 50" in page
    assert "instead of 1,279 images in 2 classes" in page


@pytest.mark.slow
def test_the_other_protocol_joins_the_page_and_finished_cells_are_reused(skinlab):
    arguments = "reproduce", "paper1", "scale=smoke", "backbone.name=test_resnet", "image_size=32"
    assert skinlab(*arguments).code == 0
    assert skinlab(*arguments, "protocol=strict").code == 0
    results = read_results("paper1-smoke")
    assert set(results.index.get_level_values("protocol")) == {"paper", "strict"}
    outcome = skinlab(*arguments, "protocol=both")
    assert "4 finished, 0 to continue, 0 new" in outcome.out
    pd.testing.assert_frame_equal(read_results("paper1-smoke"), results)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["paper1", "paper2", "paper3", "paper4"])
def test_smoke_runs_every_cell_on_the_papers_networks(skinlab, name):
    outcome = skinlab("reproduce", name, "scale=smoke")
    assert outcome.code == 0, outcome.err
    paper, results = Paper.named(name), read_results(f"{name}-smoke").loc["paper"]
    assert results.index.get_level_values("cell").nunique() == len(paper.members) + len(paper.cells)
    assert results["published"].count() == sum(map(len, paper.published.values()))
    assert (results["ci_low"] <= results["ci_high"]).all()
    assert "its scores mean nothing" in Path(f"runs/{name}-smoke/reproduction.html").read_text()

    runs = Run.all_in(Path("runs"))
    if name == "paper2":
        (run,) = (run for run in runs if run.folder.name.startswith("alexnet-metadata_concat"))
        table, ours = on_test(run), results.loc["AlexNet, hair removal and metadata", "ours"]
        hard = (label_binarize(table[column], classes=run.config["classes"]) for column in ("label", "predicted"))
        assert ours["auroc_of_labels"] == pytest.approx(roc_auc_score(*hard, average="micro"), abs=1e-6)
        called = table["predicted"][table["label"].isin(run.config["malignant"])]
        assert ours["malignant_called_benign"] == pytest.approx(
            1 - called.isin(run.config["malignant"]).mean(), abs=1e-6
        )
    if name == "paper3":
        repeats = [on_test(run) for run in runs if len(run.config["fusion"]["members"]) == 2]
        scores = [accuracy_score(table["label"], table["predicted"]) for table in repeats]
        assert len(scores) == 2
        assert results.loc[("hybrid", "accuracy"), "ours"] == pytest.approx(np.mean(scores), abs=1e-6)


@pytest.mark.slow
def test_a_grid_without_the_claims_baselines_still_gets_its_page(skinlab):
    one_network = "fusion=image_only", "backbone.name=test_resnet", *TINY_ENSEMBLE[1:]
    outcome = skinlab("reproduce", "paper4", "protocol=strict", *one_network)
    assert outcome.code == 0, outcome.err
    assert "does not split as the paper does" in Path("runs/paper4-modified/reproduction.html").read_text()
