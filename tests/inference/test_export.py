import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import safetensors.torch

import skinlab as package
from skinlab.inference.model import TrainedModel
from tests.helpers import train_tiny, write_data_set
from tests.inference.test_predict import assert_same

NAME = "Zebulon"


def test_a_bundle_predicts_like_its_run(skinlab, each_run):
    assert skinlab("export", each_run.folder, "--bundle").code == 0
    assert {path.name for path in Path("bundle").iterdir()} == {"README.md", "model.safetensors", "recipe.yaml"}
    rows = each_run.cohort.part("test")
    assert_same(package.load("bundle").predict(rows["path"], rows), each_run.predictions.table)
    card = Path("bundle/README.md").read_text()
    assert f"{each_run.metrics['test']['balanced_accuracy']:.3f}" in card
    assert "not a medical device" in card


def test_a_bundle_is_refused_where_it_could_leak_or_overwrite(skinlab, plain, copied):
    run = copied(plain)
    (run / "config.yaml").write_text((run / "config.yaml").read_text().replace("licence: ''", "licence: CC BY 4.0"))
    assert skinlab("export", run, "--bundle", "--out", "public").code == 0
    assert "CC BY 4.0" in Path("public/README.md").read_text()
    assert "already exists" in skinlab("export", run, "--bundle", "--out", run).err
    assert "is a bundle" in skinlab("evaluate", "public", "data=demo").err
    assert "is a bundle" in skinlab("train", "init_from=public").err


@pytest.fixture(scope="module")
def private(tmp_path_factory, trained):
    """A run with a patient's name in its table, in the paths of its data and weights, and in its own folder's name."""
    home = tmp_path_factory.mktemp(NAME)
    columns = {"patient": [f"{NAME} {row // 2}" for row in range(24)], "age": range(24), "remark": NAME}
    data = write_data_set(home / f"{NAME} clinic", image=[f"{NAME}_{row:02}" for row in range(24)], **columns)
    for path in (data / "images").iterdir():
        path.rename(path.with_name(path.name.replace("img", NAME)))
    backbone = TrainedModel.open(trained("image_only").folder).classifiers[0].backbones[0]
    weights = {name: value.contiguous() for name, value in backbone.network.state_dict().items()}
    safetensors.torch.save_file(weights, home / "start.safetensors")
    start = "backbone.pretrained=true", f"backbone.weights={home / 'start.safetensors'}"
    run = train_tiny(home, "data=local", f"data.root={data}", "data.keep=[remark]", "fusion=metablock", *start)
    assert NAME in run.config_file.read_text()
    return shutil.move(run.folder, home / f"{NAME} run")


@pytest.mark.parametrize("options", [["--bundle"], pytest.param([], marks=pytest.mark.slow)], ids=["bundle", "onnx"])
def test_no_name_or_path_is_exported(skinlab, private, options):
    assert skinlab("export", private, *options, "--out", "public/model").code == 0
    files = [path for path in Path("public").rglob("*") if path.is_file()]
    assert files
    for path in files:
        content = path.name.encode() + path.read_bytes()
        assert NAME.lower().encode() not in content.lower()
        assert str(Path(package.__file__).parent).encode() not in content
        assert b"site-packages" not in content


@pytest.mark.slow
def test_onnx_repeats_the_predictions_at_any_batch_size(skinlab, each_run):
    assert skinlab("export", each_run.folder, "--out", "model.onnx").code == 0
    session, model = onnxruntime.InferenceSession("model.onnx"), TrainedModel.open(each_run.folder)
    described, rows = session.get_modelmeta().custom_metadata_map, each_run.cohort.part("test")
    assert json.loads(described["classes"]) == each_run.config["classes"]
    assert json.loads(described["recipe"])["steps"] == each_run.config["preprocessing"]["steps"]
    inputs = {"images": np.stack([model.pixels(path) for path in rows["path"]]), "metadata": model.features(rows)}
    saved = each_run.predictions.part("test").probabilities
    for count in (1, len(rows)):
        (answer,) = session.run(None, {node.name: inputs[node.name][:count] for node in session.get_inputs()})
        np.testing.assert_allclose(answer, saved[:count], atol=1e-4)


@pytest.mark.slow
def test_a_file_that_disagrees_with_torch_is_not_kept(skinlab, trained, monkeypatch):
    run, real = trained("metadata_only"), TrainedModel.probabilities
    monkeypatch.setattr(TrainedModel, "probabilities", lambda *arguments: real(*arguments)[:, ::-1])
    assert "was not written" in skinlab("export", run.folder).err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("command", "extra"), [("export", "onnx"), ("app", "app")])
def test_an_absent_extra_is_named(skinlab, monkeypatch, command, extra):
    monkeypatch.setattr("skinlab.commands.inference.find_spec", lambda name: None)
    assert f"pip install 'skinlab[{extra}]'" in skinlab(command, "run").err
