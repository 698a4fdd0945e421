import pickle
import sys
from pathlib import Path

import pandas as pd
import pytest
import safetensors.torch
import timm
import yaml

import skinlab as package
from tests.helpers import write_image


def edit(run, change, name="config.yaml"):
    config = yaml.safe_load((run / name).read_text())
    change(config)
    (run / name).write_text(yaml.safe_dump(config))


def refusal(skinlab, run):
    outcome = skinlab("predict", run, write_image("a.jpg"))
    assert outcome.code == 1
    return outcome.err


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    """A user's module, whose import leaves a mark."""
    (tmp_path / "mine.py").write_text(
        "from pathlib import Path\nfrom skinlab.preprocessing import Step\nPath('imported').touch()\n"
        "class Mirror(Step):\n    def __call__(self, rgb):\n        return rgb[:, ::-1]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield {"_target_": "mine.Mirror"}
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("place", ["backbone", "fusion", "metadata", "step", "argument"])
def test_foreign_code_is_not_even_imported(skinlab, plain, copied, own_module, place):
    def plant(config):
        if place == "step":
            config["preprocessing"]["steps"]["mine"] = own_module
        elif place == "argument":
            config["fusion"]["dropout"] = own_module
        else:
            config[place] = own_module

    edit(run := copied(plain), plant)
    assert "--trust" in refusal(skinlab, run)
    skinlab("train", f"init_from={run}", "backbone.name=test_vit")
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    "target", ["skinlab.files.write_text", "skinlab.models.backbones.Path", "skinlab.data.DemoData"]
)
def test_only_models_and_steps_count_as_our_own(skinlab, plain, copied, target):
    edit(run := copied(plain), lambda config: config["fusion"].update(_target_=target))
    assert target in refusal(skinlab, run)


def test_a_backbone_out_of_its_place_is_not_built(skinlab, plain, copied):
    planted = {"_target_": "skinlab.models.TimmBackbone", "name": "test_vit"}
    edit(run := copied(plain), lambda config: config["fusion"].update(dropout=planted))
    assert "where none belongs" in refusal(skinlab, run)


def test_trust_allows_a_users_own_class(skinlab, plain, copied, own_module):
    edit(run := copied(plain), lambda config: config["preprocessing"]["steps"].update(mine=own_module))
    assert skinlab("predict", run, write_image("a.jpg"), "--trust", "--out", "out.csv").code == 0
    assert pd.read_csv("out.csv")["p_nevus"][0] != pytest.approx(
        package.load(plain.folder).predict("a.jpg")["p_nevus"][0]
    )


def test_what_only_training_needs_is_ignored(skinlab, plain, copied, own_module):
    def plant(config):
        config["loss"] = own_module
        config["backbone"] |= {"pretrained": True, "weights": "gone.pt"}
        config["classes"][0] = "${oc.env:HOME}"

    edit(run := copied(plain), plant)
    assert package.load(run).classes[0] == "${oc.env:HOME}"
    assert not Path("imported").exists()


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def spoil_a_weight(run):
    weights = safetensors.torch.load((run / "model.safetensors").read_bytes())
    weights["head.layers.1.bias"] = weights["head.layers.1.bias"] * float("nan")
    safetensors.torch.save_file(weights, run / "model.safetensors")


DAMAGE = {
    "newer skinlab": lambda run: edit(run, lambda config: config.update(format_version=2)),
    "lacks 'classes'": lambda run: edit(run, lambda config: config.pop("classes")),
    "do not fit": lambda run: edit(run, lambda config: config["classes"].pop()),
    "image_size=huge": lambda run: edit(run, lambda config: config.update(image_size="huge")),
    "cannot be built": lambda run: edit(run, lambda config: config["fusion"].update(wings=2)),
    "not an architecture": lambda run: edit(run, lambda config: config["backbone"].update(name="local-dir:x")),
    "outside its own folder": lambda run: edit(run, lambda config: config.update(members=["../other"])),
    "holds no settings": lambda run: (run / "config.yaml").write_text(""),
    "config.yaml is damaged": lambda run: (run / "config.yaml").write_text(
        "!!python/object/apply:os.mkdir [unpickled]"
    ),
    "config.yaml is missing": lambda run: (run / "config.yaml").unlink(),
    "model.safetensors is missing": lambda run: (run / "model.safetensors").unlink(),
    "safetensors is damaged": lambda run: (run / "model.safetensors").write_bytes(pickle.dumps(Touches())),
    "not numbers": spoil_a_weight,
    "unfinished": lambda run: (run / "metrics.json").unlink(),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_or_newer_run_gets_a_clear_error(skinlab, plain, copied, message):
    DAMAGE[message](run := copied(plain))
    error = refusal(skinlab, run)
    assert message in error
    assert run.name in error
    assert not Path("unpickled").exists()


def test_a_folder_of_runs_points_at_them(skinlab, plain):
    assert "Name one of the runs in it" in refusal(skinlab, plain.folder.parent)
    assert "not a folder" in refusal(skinlab, "nowhere")


def test_a_backbone_option_that_leaves_out_pretrained_loads_without_a_download(plain, copied, monkeypatch):
    edit(run := copied(plain), lambda config: config["backbone"].pop("pretrained"))
    asked, create = [], timm.create_model

    def offline(name, pretrained, **options):
        asked.append(pretrained)
        return create(name, **options)

    monkeypatch.setattr(timm, "create_model", offline)
    package.load(run)
    assert asked == [False]
