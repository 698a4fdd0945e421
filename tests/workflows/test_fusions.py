import numpy as np
import pytest

from skinlab.runs import Run
from skinlab.runs.overlap import seen_images
from tests.helpers import only_run, tiny, train_tiny

MEMBERS = "fusion.members=[test_resnet,test_efficientnet]"


@pytest.mark.parametrize("fusion", ["metadata_concat", "metablock", "metadata_only"])
def test_each_head_with_metadata_trains(skinlab, fusion):
    assert skinlab("train", *tiny(f"fusion={fusion}")).code == 0
    run = only_run("runs")
    assert "age" in run.config["metadata_features"]
    np.testing.assert_allclose(run.predictions.probabilities.sum(axis=1), 1)


def test_hybrid_takes_other_members(skinlab):
    assert skinlab("train", *tiny("fusion=hybrid", MEMBERS)).code == 0
    fusion = only_run("runs").config["fusion"]
    assert [member["name"].split(".")[0] for member in fusion["members"]] == ["test_resnet", "test_efficientnet"]
    assert [node["kind"] for node in fusion["optimizers"]] == ["torch.optim.RMSprop", "torch.optim.Adam"]


def test_ensembles_share_their_members(skinlab, tmp_path):
    common = "fusion=ensemble", MEMBERS, "trainer.max_epochs=3"
    outcome = skinlab("train", "-m", *tiny(*common, "fusion.method=mean,vote,search"))
    assert outcome.code == 0
    assert outcome.out.count("Epoch 3/3") == 2
    runs = {run.config["fusion"]["method"]: run for run in map(Run, tmp_path.glob("runs/*-ensemble-*"))}
    members = runs["mean"].members
    assert [member.config["trainer"]["freeze_epochs"] for member in members] == [1, 1]
    assert all(member.finished and member.folder.is_relative_to(runs["mean"].folder) for member in members)
    mean = np.mean([member.predictions.probabilities for member in members], axis=0)
    np.testing.assert_allclose(runs["mean"].predictions.probabilities, mean)
    searched, equal = (runs[method].metrics["val"]["balanced_accuracy"] for method in ("search", "mean"))
    assert searched >= equal


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["fusion=hybrid", "backbone=resnet18"], "fusion.members"),
        (["fusion=ensemble", "backbone.name=resnet18"], "fusion.members"),
        (["fusion=hybrid", "fusion.members=[test_resnet,test_resnett]"], "Did you mean test_resnet"),
        (["fusion=hybrid", MEMBERS, "fusion.optimizers=[adamm]"], "no option 'adamm'"),
        (["fusion=ensemble", MEMBERS, "fusion.weights=[1,2]"], "go together"),
        (["fusion=ensemble", MEMBERS, "fusion.method=weighted", "fusion.weights=[1]"], "each of the 2 members"),
        (["fusion=ensemble", MEMBERS, "fusion.method=search", "split=by_image"], "needs a validation split"),
        (["fusion=ensemble", MEMBERS, "fusion.search_for=loss"], "no weights are searched"),
        (["fusion=ensemble", MEMBERS, "trainer.freeze_epochs=0"], "Set that to 0"),
        (["fusion=ensemble", MEMBERS, "trainer.freeze_epochs=1", "fusion.frozen_share=0.5"], "takes its place"),
        (["fusion=metadata_only", "backbone=resnet50"], "uses no images"),
    ],
)
def test_mistakes_are_refused_before_training(skinlab, tmp_path, overrides, message):
    outcome = skinlab("train", *tiny(*overrides))
    assert outcome.code == 1
    assert message in outcome.err
    assert not (tmp_path / "runs").exists()


OVER_FOLDS = "fusion=ensemble", "fusion.members=[test_resnet]", "fusion.over_folds=true"


def test_no_image_is_scored_by_a_member_that_trained_on_it(tmp_path):
    run = train_tiny(tmp_path, *OVER_FOLDS, "split=official", "split.fold=1", "split.folds=2")
    own, other = (member.predictions for member in run.members)
    validated = set(run.predictions.part("val").table["image_id"])
    assert validated <= set(run.members[1].cohort.part("train")["image_id"])
    np.testing.assert_allclose(run.predictions.part("val").probabilities, own.part("val").probabilities)
    both = (own.part("test").probabilities + other.part("test").probabilities) / 2
    np.testing.assert_allclose(run.predictions.part("test").probabilities, both)
    assert validated <= set(seen_images(run).query("split == 'train'")["image_id"])


@pytest.mark.parametrize("split", ["grouped", "kfold"])
def test_folds_with_different_test_images_make_no_ensemble(skinlab, split):
    outcome = skinlab("train", *tiny(*OVER_FOLDS, f"split={split}"))
    assert outcome.code == 1
    assert "Pass split=official" in outcome.err
