import json
import random
import signal
import time

import pytest
import torch

from tests.helpers import only_run, tiny, train_tiny
from tests.workflows.children import Child, at, fill_disk, results, send

# Dropout, augmentation, a thaw, a schedule with a memory and early stopping must all survive.
STATEFUL = (
    "fusion=metadata_concat",
    "fusion.dropout=0.3",
    "schedule=plateau",
    "schedule.patience=0",
    "optimizer.lr=0.03",
    "trainer.freeze_epochs=1",
    "trainer.monitor=loss",
    "trainer.patience=2",
    "trainer.max_epochs=12",
    "trainer.precision=32-true",
)
STOPS = {
    "kill": (send(signal.SIGKILL), -signal.SIGKILL),
    "ctrl-c": (send(signal.SIGINT), 130),
    "sigterm": (send(signal.SIGTERM), 143),
    "full disk": (fill_disk, 1),
}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    run = train_tiny(tmp_path_factory.mktemp("alone"), *STATEFUL)
    assert run.metrics["epoch"] + 2 == len(run.history) < 12, "it must stop early"
    assert run.history["lr"].nunique() > 1
    return run


def stopped(tmp_path, how, moment, *arguments):
    action, code = STOPS[how]
    child = Child(tmp_path / "log", *arguments, f"output_dir={tmp_path / 'runs'}", prepare=at(*moment, action))
    assert child.wait() == code, child.output
    return child


def test_a_run_stopped_in_every_way_in_turn_ends_as_one_left_alone(skinlab, tmp_path, alone):
    epochs = len(alone.history)
    for how, moment in [
        ("sigterm", ("step", "of epoch 2", 2)),
        ("full disk", ("os.rename", "history.csv", 1)),
        ("ctrl-c", ("step", "of epoch 3", 2)),
        ("kill", ("os.rename", "resume.ckpt", 1)),
        ("kill", ("os.rename", "predictions.csv", 1)),  # after the epoch that stopped it early
    ]:
        child = stopped(tmp_path, how, moment, *tiny(*STATEFUL))
        assert "Traceback" not in child.output
        assert ("same command" in child.output) == (how in ("full disk", "ctrl-c"))
        assert not only_run("runs").finished
    assert "Continuing after epoch 2" in child.output
    saved = torch.load(only_run("runs").checkpoint_file, weights_only=True)
    assert len(saved["history"]) == epochs, "the last epoch was a worse one, and is saved all the same"

    only_run("runs").folder.parent.rename("moved here")
    outcome = skinlab("train", *tiny(*STATEFUL, "output_dir=moved here"))
    assert outcome.code == 0
    assert "Epoch " not in outcome.out
    assert results(tmp_path / "moved here") == results(alone.folder.parent)
    assert not [*only_run("moved here").folder.glob("*.partial"), *only_run("moved here").folder.glob("*.ckpt")]


@pytest.mark.parametrize(("how", "workers"), [("sigterm", 0), ("sigterm", 1), ("ctrl-c", 1)])
def test_a_signal_while_scoring_ends_the_whole_sweep(tmp_path, how, workers):
    """Lightning only notes a SIGTERM there, and a dying loader worker looks like a failed job."""

    def prepare():
        from skinlab.training import LesionModule

        LesionModule.on_predict_batch_start = lambda *_: STOPS[how][0]()

    arguments = tiny("seed=0,1", f"workers={workers}", f"output_dir={tmp_path}")
    child = Child(tmp_path / "log", "-m", *arguments, prepare=prepare)
    assert child.wait() == STOPS[how][1]
    assert "Job 2" not in child.output
    assert "failed" not in child.output


@pytest.mark.slow
def test_two_processes_never_write_one_run(tmp_path, alone):
    arguments = tiny(*STATEFUL, f"output_dir={tmp_path}")
    first = Child(tmp_path / "first", *arguments, prepare=at("os.rename", "resume.ckpt", 1, send(signal.SIGSTOP)))
    wait_for(lambda: list(tmp_path.glob("*/.resume.ckpt*")))
    second = Child(tmp_path / "second", *arguments)
    wait_for(lambda: second.log.exists() and "Waiting for another process" in second.output)
    assert only_run(tmp_path).state == "running"
    wait_for(lambda: first.resume() or first.process.exitcode is not None)
    assert (first.wait(), second.wait()) == (0, 0)
    assert "Epoch " not in second.output
    assert results(tmp_path) == results(alone.folder.parent)


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
def test_a_damaged_checkpoint_is_named(skinlab, tmp_path):
    stopped(tmp_path, "kill", ("os.rename", "model.safetensors", 1), *tiny())
    checkpoint = only_run("runs").checkpoint_file
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    outcome = skinlab("train", *tiny())
    assert outcome.code == 1
    assert "resume.ckpt cannot be read. Delete it" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("split", ["grouped", "by_image"])
def test_a_sweep_stopped_at_many_moments(tmp_path, split):
    settings = ["fusion.dropout=0.3", "trainer.max_epochs=3", "seed=0,1", f"split={split}"]
    arguments = "-m", *tiny(*settings)
    assert Child(tmp_path / "log", *arguments, f"output_dir={tmp_path / 'alone'}").wait() == 0
    expected = results(tmp_path / "alone")
    assert json.loads(next(value for name, value in expected.items() if name.endswith(".json")))["test"]

    files = "cohort.csv", "config.yaml", "history.csv", "resume.ckpt", "model.safe", "report.html", "metrics.json"
    moments = [("os.rename", name, 1) for name in files] + [("os.rename", "resume.ckpt", 2), ("open", ".shard", 100)]
    choose = random.Random(split)
    for round_ in range(2):
        folder, kept = tmp_path / f"round {round_}", {}
        for moment in choose.choices(moments, k=6):
            action, code = STOPS[choose.choice(list(STOPS))]
            child = Child(tmp_path / "log", *arguments, f"output_dir={folder}", prepare=at(*moment, action))
            assert child.wait() in (code, 0), child.output  # 0 if the moment was already past
            assert "Traceback" not in child.output
            finished = {path: path.stat().st_mtime_ns for path in folder.glob("*/metrics.json")}
            assert kept.items() <= finished.items()
            kept = finished
        assert Child(tmp_path / "log", *arguments, f"output_dir={folder}").wait() == 0
        assert results(folder) == expected


@pytest.mark.slow
def test_kills_by_the_clock_with_loader_workers_and_an_empty_cache(tmp_path, monkeypatch, alone):
    monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path / "cache"))
    choose = random.Random(0)
    for attempt in range(1, 200):
        child = Child(tmp_path / "log", *tiny(*STATEFUL, "workers=2", f"output_dir={tmp_path / 'runs'}"))
        child.process.join(choose.uniform(0.2, 0.6) * attempt)
        child.process.kill()
        if child.wait() == 0:
            break
        assert child.process.exitcode == -signal.SIGKILL, child.output
    assert attempt > 1
    assert results(tmp_path / "runs") == results(alone.folder.parent)
