"""What the user types either has its effect, or is an error before any work."""

import re
import subprocess
import sys

import pytest
import yaml

from skinlab.workflows.assembly import checked_config, preprocessing_for
from skinlab.workflows.jobs import compose_jobs
from tests.helpers import only_run, tiny

EXPERIMENT = """# @package _global_
defaults:
  - override /loss: focal
  - override /optimizer: sgd
backbone: {name: resnet34}
loss: {gamma: 5}
optimizer: {lr: 0.5}
augmentation: {transforms: {D4: null}}
image_size: 100
"""


@pytest.fixture
def config_of(skinlab, tmp_path):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/experiment/mine.yaml").write_text(EXPERIMENT)

    def composed(*overrides):
        outcome = skinlab("train", "--cfg", "job", "--config-dir", "mine", *overrides)
        assert outcome.code == 0, outcome.err
        return yaml.safe_load(outcome.out)

    return composed


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["bakbone=resnet18"], "Did you mean backbone"),
        (["backbone=resnet19"], "Choose from: alexnet"),
        (["max_epochs=3"], "Did you mean trainer.max_epochs"),
        (["trainer.max_epoch=3"], "Did you mean trainer.max_epochs"),
        (["epochs=3"], "Did you mean trainer.max_epochs"),
        (["data=mine"], "--config-dir"),
        (["loss.gamma=1"], "no setting loss.gamma"),
        (["data.root=images"], "add data=local"),
        (["data=local"], "data.root"),
        (["+epochs=3"], "epochs=3: there is no such setting"),
        (["+trainer.gpus=1"], "gpus"),
        (["+loss.gamma=1"], "gamma"),
        (["+optimizer.momentum=0.9"], "momentum"),
        (["+fusion.classes=9"], "fusion.classes has no effect"),
        (["+augmentation.transforms.D4.probability=1"], "probability"),
        (["metadata=paper1"], "uses no metadata"),
        (["split=by_image", "trainer.monitor=loss"], "no validation part"),
        (["split=by_image", "schedule=plateau"], "need a validation split"),
        (["split=by_image", "trainer.patience=2"], "need a validation split"),
        (["seed=1", "seed=2"], "given twice"),
        (["seed=1,2"], "Add -m"),
        (["seed=-1"], "seed=-1"),
        (["~fusion"], "every run needs"),
        (["hydra.mode=MULTIRUN"], "list the values after -m"),
        (["seed"], "KEY=VALUE"),
        (["--seed", "1"], "KEY=VALUE"),
        (["batch_size=1"], "batch_size=1"),
        (["image_size=big"], "image_size=big"),
        (["image_size=64"], "cache_size=40 would blur"),
        (["sampling=weighted"], "'balanced' or 'lesions'"),
        (["optimizer.lr=0"], "optimizer.lr=0"),
        (["optimizer.lr=nan"], "optimizer.lr=nan"),
        (["optimizer.kind=torch.optim.Adamm"], "optimizer.kind"),
        (["loss=focal", "loss.gamma=-1"], "loss.gamma=-1"),
        (["loss=malignant_focal", "loss.gamma=-1"], "loss.gamma=-1"),
        (["fusion.dropout=1"], "fusion.dropout=1"),
        (["fusion.hidden=64"], "fusion.hidden=64"),
        (["preprocessing=hair_removal", "preprocessing.steps.hair.radius=0"], "preprocessing.steps.hair.radius=0"),
        (["loss._target_=my_losses.Mine"], "cannot be imported"),
        (["trainer.devices=2"], "hydra/launcher=joblib"),
        (["trainer.devices=[0,1]"], "one run uses one device"),
        (["trainer.devices=-1"], "one run uses one device"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_mistake_is_named_and_nothing_is_written(skinlab, tmp_path, overrides, message):
    outcome = skinlab("train", *tiny(*overrides))
    assert outcome.code == 1
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("section", ["{sweeper: {params: {seed: '0,1'}}}", "{mode: MULTIRUN}"])
def test_a_sweep_in_an_experiments_file_is_refused(skinlab, tmp_path, section):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/experiment/grid.yaml").write_text(f"# @package _global_\nhydra: {section}\n")
    outcome = skinlab("train", "-m", "--config-dir", "mine", *tiny("experiment=grid"))
    assert outcome.code == 1
    assert "list the values after -m" in outcome.err


def test_mistakes_in_several_groups_are_named_at_once(skinlab):
    mistakes = "batch_size=0", "optimizer.lr=-1", "split.test=15"
    said = skinlab("train", *mistakes).err
    assert "3 problems" in said and all(mistake in said for mistake in mistakes)


def test_the_help_lists_our_experiments_and_the_users(skinlab, config_of):
    said = skinlab("train", "--help", "--config-dir", "mine").out
    assert {"best", "paper1", "mine"} <= set(said.partition("\nexperiment: ")[2].splitlines()[0].split(", "))


def test_an_experiment_applies_where_the_user_typed_nothing(config_of):
    config = config_of("experiment=mine", "loss.alpha=2", "optimizer.lr=0.25")
    assert (config["backbone"]["name"], config["image_size"], config["optimizer"]["lr"]) == ("resnet34", 100, 0.25)
    assert config["loss"] == {"_target_": "skinlab.models.Focal", "gamma": 5, "alpha": 2}


def test_what_the_user_typed_beats_an_experiment(config_of):
    typed = "backbone=vgg16", "backbone.pretrained=false", "loss=ce", "optimizer=adam", "augmentation=dermoscopy"
    assert config_of(*typed, "experiment=mine") == config_of(*typed, "image_size=100")


@pytest.mark.parametrize("path", ["my données", "2024", "a,b", "x=1/y", "it's (new) [2]", "C:\\my images\\", "true"])
def test_a_path_arrives_as_the_shell_passed_it(config_of, path):
    config = config_of("data=local", f"data.root={path}", f"output_dir={path}", f"backbone.weights={path}")
    assert config["data"]["root"] == config["output_dir"] == config["backbone"]["weights"] == path


def test_a_slash_in_a_value_nests_no_folders(skinlab, tmp_path):
    (tmp_path / "mine/loss/sharp").mkdir(parents=True)
    (tmp_path / "mine/loss/sharp/focal.yaml").write_text("_target_: skinlab.models.Focal\ngamma: 4\n")
    assert skinlab("train", "--config-dir", "mine", *tiny("loss=sharp/focal")).code == 0
    assert only_run("runs").config["loss"]["gamma"] == 4
    assert only_run("runs").config["config_dir"] == str((tmp_path / "mine").resolve())


@pytest.mark.parametrize(("image_size", "cache_size"), [(64, 256), (224, 256), (256, 320), (384, 448), (2048, 2048)])
def test_the_cache_leaves_room_for_crops_and_serves_several_sizes(image_size, cache_size):
    (job,) = compose_jobs([f"image_size={image_size}"])
    assert preprocessing_for(checked_config(job.config)).size == cache_size


def test_full_preprocessing_crops_then_removes_hair_then_corrects_colour():
    def steps(*overrides):
        return list(preprocessing_for(checked_config(compose_jobs(overrides)[0].config)).steps)

    assert steps("preprocessing=full") == ["border", "hair", "colour"]
    assert steps("preprocessing=full", "preprocessing.steps.hair=null") == ["border", "colour"]


@pytest.mark.parametrize("argument", ["--help", "backbone=resnet19"])
def test_help_and_a_typing_mistake_import_nothing_heavy(argument):
    command = [sys.executable, "-X", "importtime", "-m", "skinlab.train", argument]
    imported = subprocess.run(command, capture_output=True, text=True).stderr
    assert "hydra" in imported
    assert not re.search(r"\| +(torch|pandas|cv2)$", imported, re.MULTILINE)
