import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from sklearn.metrics import balanced_accuracy_score

import skinlab as package
from skinlab.runs import Run
from skinlab.workflows.jobs import compose_jobs
from skinlab.workflows.planning import plan_jobs
from tests.helpers import only_run, tiny, train_tiny, write_data_set, write_image
from tests.inference.conftest import MEMBERS
from tests.inference.test_loading import edit


def evaluation():
    return only_run("runs/evaluations")


def local(folder):
    return "data=local", f"data.root={folder}"


def test_on_its_own_data_a_run_repeats_its_scores(skinlab, each_run, copied):
    run = copied(each_run)
    before = sorted(run.rglob("*"))
    assert skinlab("evaluate", run, "data=demo", "data.images=60").code == 0
    scored = evaluation()
    assert set(scored.cohort.dropped["image_id"]) == set(each_run.cohort.part("train")["image_id"])
    for split in ("val", "test"):
        assert scored.metrics[split]["loss"] == pytest.approx(each_run.metrics[split]["loss"], abs=1e-4)
    assert "Confusion matrix" in scored.report_file.read_text()
    assert sorted(run.rglob("*")) == before
    assert "holds scores and no model" in skinlab("predict", scored.folder, "a.jpg").err


@pytest.mark.slow
def test_evaluations_can_be_compared(skinlab, plain, with_metadata):
    write_data_set("other", age=range(24))
    assert all(skinlab("evaluate", run.folder, *local("other")).code == 0 for run in (plain, with_metadata))
    outcome = skinlab("compare", "runs", "--out", "compared")
    assert outcome.code == 0
    assert "metadata_concat" in outcome.out


def test_an_evaluation_has_its_runs_training_code_and_is_redone_by_new_code(skinlab, plain, monkeypatch):
    command = "evaluate", plain.folder, *local(write_data_set("other"))
    assert skinlab(*command).code == 0
    assert evaluation().config["identity"]["code"] == plain.config["identity"]["code"]
    monkeypatch.setattr("skinlab.workflows.evaluate.source_digest", lambda path: "edited")
    assert skinlab(*command).code == 0
    assert len(list(Path("runs/evaluations").glob("*/metrics.json"))) == 2


def test_classes_meet_in_the_hierarchy(skinlab, plain):
    """The model knows basal cell carcinoma, melanoma, nevus and seborrheic keratosis."""
    write_data_set("other", label=["MEL", "benign", "nevus", "squamous_cell_carcinoma"] * 6)
    Path("mine/data").mkdir(parents=True)
    Path("mine/data/clinic.yaml").write_text("defaults: [local]\nroot: other")
    outcome = skinlab("evaluate", plain.folder, "--config-dir", "mine", "data=clinic")
    assert "squamous_cell_carcinoma has no counterpart" in outcome.out
    assert "always a wrong answer: basal_cell_carcinoma" in outcome.out
    table = evaluation().predictions.table.set_index("image_id")
    assert table["label"].value_counts().to_dict() == {"benign": 12, "melanoma": 6}
    raw = package.load(plain.folder).predict("other").set_index("image_id").loc[table.index]
    np.testing.assert_allclose(table["p_benign"], raw["p_nevus"] + raw["p_seborrheic_keratosis"], atol=1e-6)
    with pytest.warns(UserWarning) if set(table["predicted"]) - set(table["label"]) else np.errstate():
        expected = balanced_accuracy_score(table["label"], table["predicted"])
    assert evaluation().metrics["test"]["balanced_accuracy"] == pytest.approx(expected)
    assert evaluation().config["malignant"] == ["basal_cell_carcinoma", "melanoma"]


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    """A run on images with ISIC ids, two for each patient."""
    folder, names = tmp_path_factory.mktemp("public"), [f"ISIC_{number:07}" for number in range(24)]
    write_data_set(folder, image=names, patient=np.arange(24) // 2, label=["nevus", "benign_keratosis"] * 12)
    for path, name in zip(sorted(folder.glob("images/*")), names, strict=True):
        path.rename(path.with_stem(name))
    return train_tiny(tmp_path_factory.mktemp("runs"), *local(folder))


def write_overlapping(public, known):
    """Forty new images, after those that the run knows by their bytes, their ISIC id, their patient and a sibling."""
    trained = public.cohort.part("train").drop_duplicates("patient")
    names = ["renamed", f"{trained['image_id'].iloc[1]}_downsampled", "same_patient", "sibling"][:known]
    patients = ["x", "y", trained["patient"].iloc[2], "x"][:known] + [f"new {number}" for number in range(40)]
    names += [f"new_{number}" for number in range(40)]
    for number, name in enumerate(names):
        write_image(f"mine/{name}.jpg", 100 + number)
    shutil.copy(trained["path"].iloc[0], "mine/renamed.jpg")
    labels = np.resize(["nevus", "seborrheic_keratosis"], len(names))
    table = pd.DataFrame({"image": names, "label": labels, "patient": patients})
    table.to_csv("mine/labels.csv", index=False)
    return table, set(names[:known])


def test_images_that_the_run_trained_on_are_left_out(skinlab, public):
    _, known = write_overlapping(public, 4)
    assert "seborrheic_keratosis counts as benign_keratosis" in skinlab("evaluate", public.folder, *local("mine")).out
    assert set(evaluation().cohort.dropped["image_id"]) == known
    assert evaluation().metrics["test"]["images"] == 40


def test_a_patient_is_known_by_an_image_outside_the_test_part(skinlab, public):
    table, _ = write_overlapping(public, 4)  # `sibling` is a later image of the patient in `renamed`
    is_late = (table["image"] == "sibling") | (table.index >= 34)
    table.assign(day=np.where(is_late, "2024-06-01", "2020-06-01")).to_csv("mine/labels.csv", index=False)
    by_date = "split=by_date", "split.column=day", "split.test_from=2024-01-01"
    outcome = skinlab("evaluate", public.folder, *local("mine"), *by_date)
    assert outcome.code == 0, outcome.err
    assert set(evaluation().predictions.table["image_id"]) == set(table["image"][34:])


def test_another_clinics_patient_numbers_mean_nothing(skinlab, public):
    for number in range(12):
        write_image(f"other/{number}.jpg", 200 + number)
    table = {"image": range(12), "patient": range(12), "label": ["nevus", "bkl"] * 6}
    pd.DataFrame(table).assign(split=["train"] * 8 + ["test"] * 4).to_csv("other/labels.csv", index=False)
    assert skinlab("evaluate", public.folder, *local("other"), "split=official").code == 0
    assert set(evaluation().predictions.table["image_id"]) == {"8", "9", "10", "11"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([], "Name the labelled set"),
        (["data.limit=30"], "Name the labelled set"),
        (["/my photos"], "data=local 'data.root=/my photos'"),
        (["data=demo", "seed=1"], "seed=1 has no effect"),
        (local("own"), "do not match"),
    ],
)
def test_evaluate_names_mistakes(skinlab, plain, overrides, message):
    write_data_set("own", label=["cat", "dog"] * 12)
    assert message in skinlab("evaluate", plain.folder, *overrides).err
    assert not Path("runs").exists()


def backbone_weights(run):
    files = [member.weights_file for member in run.members or [run]]
    saved = [item for file in files for item in safetensors.torch.load_file(file).items()]
    return [value for name, value in sorted(saved, key=lambda item: item[0]) if name.startswith("backbones.")]


def without_backbone(*overrides):
    return [text for text in tiny(*overrides) if not text.startswith("backbone.")]


def test_init_from_keeps_the_backbone_and_never_tests_on_what_it_saw(skinlab, public):
    table, known = write_overlapping(public, 4)
    table.assign(split=["test"] * 10 + ["val"] * 6 + ["train"] * 28).to_csv("mine/labels.csv", index=False)
    overrides = without_backbone(*local("mine"), f"init_from={public.folder}", "trainer.freeze_epochs=1")
    assert skinlab("train", *overrides).code == 0
    run = only_run("runs")
    assert run.config["classes"] == ["nevus", "seborrheic_keratosis"]
    assert all(map(torch.equal, backbone_weights(run), backbone_weights(public)))
    assert set(run.cohort.dropped["image_id"]) == known
    assert run.metrics["test"]["images"] == 6

    moved = shutil.copytree(public.folder, "moved")
    assert "Already finished" in skinlab("train", *(o.replace(str(public.folder), moved) for o in overrides)).out
    assert skinlab("evaluate", run.folder, *local(public.config["data"]["root"])).code == 0
    assert set(evaluation().cohort.part("test")["image_id"]) == set(public.cohort.part("test")["image_id"])


@pytest.mark.parametrize(("key", "before", "new"), [("frozen_stages", 2, 1), ("frozen_depthwise", True, True)])
def test_the_new_run_says_which_parts_are_frozen(plain, copied, key, before, new):
    edit(run := copied(plain), lambda config: config["backbone"].update({key: before}))
    for typed, expected in ([], 0), ([f"++backbone.{key}={new}"], new):
        (plan,) = plan_jobs(compose_jobs([*without_backbone(f"init_from={run}"), *typed]))
        assert plan.config.backbone[key] == expected


@pytest.mark.slow
@pytest.mark.parametrize(("first", "then"), [("hybrid", "ensemble"), ("ensemble", "hybrid")])
def test_init_from_takes_several_backbones(skinlab, trained, first, then):
    start = trained(first)
    overrides = without_backbone(f"init_from={start.folder}", f"fusion={then}", "trainer.freeze_epochs=1")
    assert skinlab("train", *overrides).code == 0
    (folder,) = Path("runs").glob(f"*-{then}-*")
    ours, theirs = (sorted(value.double().sum().item() for value in backbone_weights(r)) for r in (Run(folder), start))
    assert ours == theirs
    assert "Choose from those" in skinlab("train", *without_backbone(f"init_from={start.folder}")).err
    assert skinlab("train", *tiny(f"init_from={start.folder}", "backbone.name=test_efficientnet")).code == 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["backbone.name=test_vit"], "has the backbone test_resnet"),
        (["fusion=hybrid", MEMBERS], "asks for test_efficientnet"),
        (["fusion=metadata_only"], "uses no images"),
        (["backbone.weights=x.pt"], "init_from gives the backbone"),
    ],
)
def test_init_from_names_mistakes(skinlab, plain, overrides, message):
    assert message in skinlab("train", *tiny(f"init_from={plain.folder}", *overrides)).err
    assert not Path("runs").exists()
