import pytest

from skinlab.runs import Run
from skinlab.workflows.jobs import compose_jobs
from skinlab.workflows.planning import plan_jobs
from tests.helpers import only_run, tiny

SHORT = "backbone.pretrained=false", "data.images=60", "image_size=32", "trainer.max_epochs=1", "batch_size=8"


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["demo", "quick", "laptop"])
def test_a_recipe_trains_its_own_network(skinlab, recipe):
    outcome = skinlab("train", f"experiment={recipe}", *SHORT)
    assert outcome.code == 0, outcome.err
    assert only_run("runs").config["prior"]["assumed"] == pytest.approx([0.25] * 4)


@pytest.mark.parametrize("typed", [[], ["split=official"]])
def test_best_plans_each_network_on_each_fold_with_one_test_set(typed):
    (plan,) = plan_jobs(compose_jobs(["experiment=best", "data.images=200", *typed]))
    parts = {split: {frozenset(m.cohort.part(split)["image_id"]) for m in plan.members} for split in ("val", "test")}
    assert (len({member.run for member in plan.members}), len(parts["val"]), len(parts["test"])) == (10, 5, 1)


@pytest.mark.slow
def test_best_trains_and_predicts_when_reduced(skinlab, tmp_path):
    reduced = tiny("experiment=best", "fusion.members=[test_convnext,test_efficientnet]", "split.folds=2")
    assert skinlab("train", *reduced).code == 0
    (run,) = (run for run in Run.all_in(tmp_path / "runs") if run.members)
    row = run.cohort.part("test").iloc[0]
    assert (
        skinlab("predict", run.folder, row["path"], "--metadata", run.folder / "cohort.csv", "--out", "p.csv").code == 0
    )
    expected = run.predictions.table.set_index("image_id").filter(like="p_").loc[row["image_id"]]
    assert run.predictions.read(tmp_path / "p.csv").probabilities[0] == pytest.approx(expected.to_numpy(), abs=1e-4)
