"""One command, from a user's folder to the run folder."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import timm
import yaml

from tests.helpers import only_run, tiny, train_tiny, write_data_set

WITHOUT_SOCKETS = """
import runpy, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("network call:", arguments, file=sys.stderr)
        raise OSError("no network")

sys.addaudithook(refuse)
runpy.run_module("skinlab.train", run_name="__main__")
"""
RECIPE = (
    "fusion=metadata_concat",
    "loss=weighted_ce",
    "preprocessing=full",
    "trainer.max_epochs=2",
    "fusion.dropout=0.2",
)


def in_a_new_process(folder, overrides, start=("-m", "skinlab.train"), **variables):
    for name in "home", "tmp", "work":
        (folder / name).mkdir()
    ours = ("HF_", "XDG_", "NO_ALBUMENTATIONS", "TORCH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "SKINLAB_CACHE": str(folder / "cache"),
        "MPLCONFIGDIR": matplotlib.get_cachedir(),  # listing the fonts anew takes seconds
        **variables,
    }
    command = [sys.executable, *start, *overrides]
    return subprocess.run(command, cwd=folder / "work", env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    root = write_data_set(
        folder / "my lésions (2024)", 40, age=[30, None, 90, 55] * 10, lesion=np.arange(40) // 4 * 2 + np.arange(40) % 2
    )
    (root / "images/img_07.jpg").unlink()
    before = set(folder.rglob("*"))
    overrides = "data=local", f"data.root={root}", "data.missing_images=drop", *RECIPE
    process = in_a_new_process(folder, tiny(*overrides, "output_dir=mes résultats/a=b"), ("-c", WITHOUT_SOCKETS))
    assert process.returncode == 0, process.stderr
    written = {path for path in folder.rglob("*") if path.is_file()} - before
    run = only_run(folder / "work/mes résultats/a=b")
    return SimpleNamespace(folder=folder, overrides=overrides, process=process, written=written, run=run)


def test_no_library_warns_or_calls_the_network(trained):
    assert trained.process.stderr == ""
    assert not re.search("warn|lightning|GPU available|Tip:", trained.process.stdout.lower())


def test_the_terminal_shows_cohort_epochs_scores_and_report(trained):
    order = r"training +validation +test.*melanoma.*Epoch 1/2.*Epoch 2/2.*balanced accuracy.*report\.html"
    assert re.search(order, trained.process.stdout, re.DOTALL | re.IGNORECASE)


def test_nothing_is_written_outside_the_output_folder_and_the_cache(trained):
    allowed = trained.run.folder, trained.folder / "cache"
    assert [path for path in trained.written if not any(map(path.is_relative_to, allowed))] == []


def test_the_run_folder_has_the_promised_files(trained):
    folder = trained.run.folder
    assert re.fullmatch(r"test_resnet-metadata_concat-weighted_ce-seed0-[0-9a-f]{10}", folder.name)
    promised = {"config.yaml", "cohort.csv", "dropped.csv", "model.safetensors", "predictions.csv", "report.html"}
    times = {path.name: path.stat().st_mtime_ns for path in folder.glob("[!.]*")}
    assert times.keys() >= promised
    assert times["metrics.json"] == max(times.values())
    assert not list(folder.glob("*.ckpt"))
    assert all(value.isfinite().all() for value in safetensors.torch.load_file(folder / "model.safetensors").values())


def test_the_tables_have_the_promised_columns_and_rows(trained):
    cohort, dropped, predictions = (
        pd.read_csv(trained.run.folder / f"{name}.csv", keep_default_na=False)
        for name in ("cohort", "dropped", "predictions")
    )
    assert list(cohort)[:8] == ["image_id", "path", "label", "group", "split", "age", "sex", "site"]
    assert set(cohort["split"]) == {"train", "val", "test"}
    assert cohort.set_index("image_id").loc["img_01", ["age", "sex", "site"]].tolist() == ["", "", ""]
    assert (list(dropped), dropped["image_id"].tolist(), len(cohort)) == (["image_id", "reason"], ["img_07"], 39)

    assert list(predictions) == ["image_id", "split", "label", "predicted", "p_melanoma", "p_nevus"]
    held_out = cohort.loc[cohort["split"] != "train", ["image_id", "split", "label"]]
    assert sorted(predictions[list(held_out)].values.tolist()) == held_out.values.tolist()
    np.testing.assert_allclose(predictions["p_melanoma"] + predictions["p_nevus"], 1)
    assert ((predictions["predicted"] == "melanoma") == (predictions["p_melanoma"] > 0.5)).all()

    metrics = json.loads((trained.run.folder / "metrics.json").read_text())
    for split, rows in predictions.groupby("split"):
        assert metrics[split]["accuracy"] == pytest.approx((rows["label"] == rows["predicted"]).mean())
        assert all(-1 <= metrics[split][name] <= 1 for name in ("balanced_accuracy", "auroc_macro", "mcc"))


def test_the_saved_config_is_resolved_and_names_public_classes(trained):
    text = (trained.run.folder / "config.yaml").read_text(encoding="utf-8")
    config = yaml.safe_load(text)
    assert "${" not in text
    assert (config["classes"], config["format_version"]) == (["melanoma", "nevus"], 1)
    assert (config["optimizer"]["lr"], config["backbone"]["name"]) == (1e-3, "test_resnet.r160_in1k")
    assert "age missing" in config["metadata_features"]
    assert timm.__version__ in text
    assert {target.count(".") for target in re.findall(r"_target_: (\S+)", text)} == {2}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("override", "same"), [("seed=0", True), ("workers=2", True), ("seed=1", False)])
def test_the_same_settings_give_the_same_predictions_in_another_process(trained, tmp_path, override, same):
    run = train_tiny(tmp_path, *trained.overrides, override)
    assert run.predictions.table["image_id"].equals(trained.run.predictions.table["image_id"])
    assert np.array_equal(run.predictions.probabilities, trained.run.predictions.probabilities) == same


def test_without_validation_the_last_epoch_is_kept(tmp_path):
    run = train_tiny(tmp_path, "split=by_image", "trainer.max_epochs=2", "sampling=balanced", "loss=focal")
    assert (run.metrics["val"], run.metrics["epoch"]) == (None, 2)
    assert set(run.predictions.table["split"]) == {"test"}


def test_a_frozen_backbone_is_saved_as_it_was_given(tmp_path):
    given = timm.create_model("test_resnet", num_classes=0).state_dict()
    safetensors.torch.save_file(given, file := tmp_path / "poids d'été.safetensors")
    run = train_tiny(tmp_path, "backbone.pretrained=true", f"backbone.weights={file}", "trainer.freeze_epochs=1")
    saved = safetensors.torch.load_file(run.weights_file)
    assert all(saved[f"backbones.0.network.{name}"].equal(value) for name, value in given.items())


def test_a_later_ensemble_reuses_the_members_and_each_keeps_its_normalisation(skinlab, tmp_path):
    common = "fusion=ensemble", "fusion.members=[test_resnet,lcnet_035]"
    assert skinlab("train", *tiny(*common)).out.count("Epoch 1/1") == 2
    run = train_tiny(tmp_path / "runs", *common, "fusion.method=weighted", "fusion.weights=[3,1]")
    assert len(list(tmp_path.glob("runs/*/metrics.json"))) == 4  # two members and two ensembles
    first, second = (member.predictions.probabilities for member in run.members)
    np.testing.assert_allclose(run.predictions.probabilities, 0.75 * first + 0.25 * second)
    means = [safetensors.torch.load_file(member.weights_file)["backbones.0.mean"].ravel() for member in run.members]
    np.testing.assert_allclose(np.array(means) / 255, [[0.5, 0.5, 0.5], [0.485, 0.456, 0.406]], rtol=1e-6)


@pytest.mark.slow
def test_the_first_command_says_in_one_line_that_the_data_is_synthetic(tmp_path):
    process = in_a_new_process(tmp_path, tiny("backbone=densenet161", "loss=weighted_ce"))
    assert (process.returncode, process.stderr) == (0, "")
    (line,) = [line for line in process.stdout.splitlines() if "data=local data.root=" in line]
    assert "synthetic" in line
    assert only_run(tmp_path / "work/runs").finished


@pytest.mark.slow
def test_a_hub_that_drops_every_connection_gives_one_message(tmp_path):
    def hang_up(server):
        with suppress(OSError):
            while True:
                server.accept()[0].close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=hang_up, args=[server], daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.getsockname()[1]}", "no_proxy": "127.0.0.1"}
        process = in_a_new_process(tmp_path, tiny("backbone=resnet18", "backbone.pretrained=true"), **hub)
    assert process.returncode == 1
    assert "Waiting for the pretrained weights" in process.stdout
    assert re.fullmatch(r"Error: The pretrained weights of resnet18.*backbone\.weights=FILE.*\n", process.stderr)
    assert not (tmp_path / "work/runs").exists()


def test_a_diverged_loss_and_a_backbone_that_never_thaws_are_pointed_out(skinlab):
    outcome = skinlab("train", *tiny("optimizer.lr=1000", "trainer.freeze_epochs=5"))
    assert "training diverged" in outcome.out
    assert "only the head trains" in outcome.out
