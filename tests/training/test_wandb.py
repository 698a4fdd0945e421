import json
import os
import signal
import socket
from pathlib import Path

import pandas as pd
import pytest
import wandb
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import auc

from skinlab.runs import Run
from skinlab.training import LesionModule
from skinlab.training.wandb_privacy import public, public_override
from tests.helpers import only_run, tiny, write_data_set
from tests.training.wandb_records import recorded
from tests.training.wandb_service import service
from tests.workflows.children import Child, at, send

OFFLINE = "logger=wandb", "logger.offline=true"
MADE_UP_KEY = "0" * 40
NAME = "Quillfeather"


@pytest.fixture(autouse=True)
def logged_out(tmp_path, monkeypatch):
    """No test can see a real login, or reach further than a closed port of this machine."""
    wandb.teardown()
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    for name in "NETRC", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR", "WANDB_CACHE_DIR":
        monkeypatch.setenv(name, str(tmp_path / "home" / name))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield
        wandb.teardown()


def planted(tmp_path):
    """Overrides for data with a patient's name in its cells, column names and paths."""
    columns = {
        "patient": [f"{NAME}{row}" for row in range(24)],
        "sex": [NAME, "female", "female"] * 8,
        "age": range(40, 64),
        f"{NAME}_ward": [NAME, "other", "other"] * 8,
    }
    write_data_set(tmp_path / NAME, **columns)
    return (
        *("data=local", f"data.root={tmp_path / NAME}", f"data.inputs=[{NAME}_ward]", "fusion=metadata_concat"),
        *(f"+data.synonyms.sex.{NAME}=male,female", f"output_dir={NAME} runs"),
    )


def test_each_job_is_one_run_with_its_config_curves_scores_and_charts(skinlab):
    arguments = "train", "-m", *tiny("logger=wandb", "trainer.max_epochs=2", "optimizer.lr=1e+30,auto")
    outcome = skinlab(*arguments)
    assert outcome.code == 1
    assert "not logged in to W&B, so this run logs offline" in outcome.out
    assert "Traceback" not in outcome.err
    failed, good = sorted(recorded(), key=lambda logged: logged.run.display_name)
    assert [(logged.run.display_name, logged.exit_code) for logged in (failed, good)] == [
        ("optimizer.lr=1e+30", 1),
        ("optimizer.lr=auto", 0),
    ]
    assert failed.run.run_group == good.run.run_group != ""

    (run,) = [run for run in Run.all_in(Path("runs")) if run.finished]
    assert run.folder.name.endswith(good.run.run_id)
    assert (good.config["choices"]["loss"], good.config["seed"], good.config["data"]["images"]) == ("ce", 0, 60)
    assert good.config["optimizer"]["lr"] == run.config["optimizer"]["lr"] != "auto"
    pd.testing.assert_frame_equal(pd.DataFrame(good.history[:-2])[run.history.columns], run.history)
    for split in "val", "test":
        scores, rows = run.metrics[split], run.predictions.part(split).table
        assert good.history[-2][f"{split}/balanced_accuracy"] == scores["balanced_accuracy"]
        cells = good.table(f"{split}/confusion_matrix")
        counts = {(cell["Actual"], cell["Predicted"]): cell["nPredictions"] for cell in cells if cell["nPredictions"]}
        assert counts == rows.value_counts(["label", "predicted"]).to_dict()
        for name, curve in pd.DataFrame(good.table(f"{split}/roc")).groupby("class"):
            assert auc(curve["fpr"], curve["tpr"]) == pytest.approx(scores["per_class"][name]["auroc"], abs=0.002)
        assert {point["class"] for point in good.table(f"{split}/pr")} == set(rows["label"])

    skinlab(*arguments)
    assert [logged.run.run_id for logged in recorded()].count(good.run.run_id) == 1


@pytest.mark.slow
def test_nothing_about_a_patient_is_recorded(skinlab, tmp_path):
    assert skinlab("train", "-m", *tiny(*OFFLINE, *planted(tmp_path))).code == 0
    runs = recorded(f"{NAME} runs")
    assert len({logged.run.display_name for logged in runs}) == 2
    files = [path for folder in [tmp_path / "home", *(run.folder for run in runs)] for path in folder.rglob("*")]
    for file in filter(Path.is_file, files):
        content = file.read_bytes()
        if "logs" in file.parts:  # W&B's debug logs are not uploaded, and name the folder that they are in
            content = content.replace(f"{NAME} runs".encode(), b"")
        assert NAME.encode() not in content, file
        assert b"img_0" not in content
        assert file.suffix not in (".jpg", ".png", ".csv", ".html")


@given(
    st.sampled_from(["data", "split", "metadata"]),
    st.from_regex(r"[a-z]{1,8}", fullmatch=True),
    st.recursive(st.just(NAME), lambda inner: st.lists(inner) | st.dictionaries(st.just(NAME), inner | st.integers())),
)
def test_settings_that_do_not_exist_yet_are_private_too(group, key, value):
    sent = public({group: {key: value, "limit": 5}, "loss": {key: f"/home/{NAME}/file", "gamma": 2.0}})
    assert NAME not in json.dumps(sent)
    assert (sent[group]["limit"], sent["loss"]["gamma"]) == (5, 2.0)
    assert NAME not in public_override(f"{group}.{key}={value}") + public_override(f"+{group}.{key}.{NAME}=1")


@pytest.mark.parametrize("override", ["data=ham10000", "split.fold=3", "fusion.members=[vgg16,resnet50]", "seed=0"])
def test_ordinary_overrides_name_a_run_as_they_were_typed(override):
    assert public_override(override) == override


def kill_in_the_third_epoch(tmp_path, arguments):
    kill = at("os.rename", "history.csv", 3, send(signal.SIGKILL))
    assert Child(tmp_path / "log", *arguments, prepare=kill).wait() == -signal.SIGKILL


@pytest.mark.slow
def test_a_killed_offline_job_continues_its_run(skinlab, tmp_path):
    arguments = tiny(*OFFLINE, "trainer.max_epochs=4")
    kill_in_the_third_epoch(tmp_path, arguments)
    assert "Continuing after epoch 2" in skinlab("train", *arguments).out
    first, second = Path("runs/.wandb/wandb").glob("offline-run-*/*.wandb")
    assert first.name == second.name
    assert [row["epoch"] for row in recorded()[-1].history[:-2]] == [1, 2, 3, 4]


@pytest.mark.slow
def test_an_interrupted_online_job_continues_its_run_and_sends_no_name(skinlab, tmp_path, monkeypatch):
    arguments = "-m", *tiny("logger=wandb", "trainer.max_epochs=4", *planted(tmp_path))
    with service() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", MADE_UP_KEY)
        child = Child(tmp_path / "log", *arguments, prepare=at("os.rename", "history.csv", 3, send(signal.SIGTERM)))
        assert child.wait() == 143, child.output
        assert [len(lines) for lines in server.histories.values()] == [2]
        outcome = skinlab("train", *arguments)
        wandb.teardown()
    assert (outcome.code, outcome.err, "Note: W" in outcome.out) == (0, "", False), outcome.out
    epochs = [[json.loads(line).get("epoch") for line in lines][:-2] for lines in server.histories.values()]
    assert epochs == [[1, 2, 3, 4]] * 2
    assert b"val/balanced_accuracy" in server.received
    assert not [text for text in (NAME, "img_0", str(tmp_path)) if text.encode() in server.received]


@pytest.mark.slow
def test_without_a_network_training_goes_on_offline(skinlab, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", MADE_UP_KEY)
    outcome = skinlab("train", *tiny("logger=wandb", "logger.timeout=1"))
    assert outcome.code == 0
    assert "W&B could not be used" in outcome.out
    assert recorded()[0].history[-2]["val/mcc"] == only_run("runs").metrics["val"]["mcc"]


@pytest.mark.slow
def test_losing_the_network_during_training_costs_no_run(skinlab, monkeypatch):
    with service() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", MADE_UP_KEY)
        monkeypatch.setattr(LesionModule, "on_fit_end", lambda _: (server.shutdown(), server.server_close()))
        outcome = skinlab("train", *tiny("logger=wandb", "logger.timeout=2"))
    assert outcome.code == 0
    assert "the same command sends them" in outcome.out
    assert "Already finished" in skinlab("train", *tiny(*OFFLINE)).out
    assert recorded()[0].table("val/roc")


@pytest.mark.slow
def test_the_sweeps_file_runs_as_an_agent_would_run_it(skinlab, monkeypatch):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    sweep = yaml.safe_load((Path(__file__).parents[2] / "docs" / "wandb_sweep.yaml").read_text())
    drawn = {key: {"value": space.get("min") or space["values"][-1]} for key, space in sweep["parameters"].items()}
    Path("trial.yaml").write_text(yaml.safe_dump(drawn))
    assert sweep["command"][:4] == ["${env}", "${interpreter}", "-m", "skinlab.train"]
    assert sweep["command"][-1] == "${args_no_hyphens}"
    fixed = [text for text in sweep["command"][4:-1] if not text.startswith("data=")]
    arguments = tiny(*fixed, *create_sweep_command_args({"args": drawn})["args_no_hyphens"])
    for trial in "trial1", "trial2":  # the second finds its run finished, and must still report the score
        wandb.teardown()
        agent = {"MODE": "offline", "SWEEP_ID": "s", "SWEEP_PARAM_PATH": "trial.yaml", "RUN_ID": trial}
        for name, value in agent.items():
            monkeypatch.setenv(f"WANDB_{name}", value)
        assert skinlab("train", *arguments).code == 0
    score = only_run("runs").metrics["val"]["balanced_accuracy"]
    scores = {logged.run.run_id: logged.history[-2][sweep["metric"]["name"]] for logged in recorded()}
    assert scores == {"trial1": score, "trial2": score}


@pytest.mark.slow
def test_the_dashboard_shows_only_what_a_run_logs(skinlab):
    from skinlab.workflows.dashboard import COMPARED, CURVES, SCORES, dashboard

    assert skinlab("train", *tiny(*OFFLINE)).code == 0
    (logged,) = recorded()
    assert set(COMPARED) <= set(pd.json_normalize(logged.config))
    assert set(CURVES) <= set(logged.history[0])
    assert set(SCORES) <= set(logged.history[-2])
    sent = dashboard("lab", "skinlab", "sweep-1234")._to_model().spec.model_dump_json(by_alias=True)
    assert all(name in sent for name in [*SCORES, *CURVES, "sweep-1234", "choices.value.backbone"])
    assert "test/" not in sent
    assert "Run `wandb login` first" in skinlab("dashboard", "lab").err
