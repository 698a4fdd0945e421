"""The benchmarks' own machinery. Nothing here asserts a time."""

import re

import pandas as pd
import pytest

from experiments.benchmarks import accuracy, arithmetic, audit, gpu, plain
from experiments.benchmarks.inputs import Inputs
from skinlab.training import Hardware


@pytest.fixture
def inputs(shared, tmp_path):
    return Inputs(shared / "data" / "samples", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("tuned", [False, True])
def test_the_baselines_train_and_validate_each_epoch(inputs, tuned):
    table = str(inputs.data_set(30) / "labels.csv")
    script = plain.Script(table, "test_resnet", image_size=32, batch_size=8, epochs=2, hair_removal=True, tuned=tuned)
    assert len(plain.train(script)["history"]) == 2


@pytest.mark.slow
def test_the_gpu_check_passes_a_faithful_step_and_catches_a_wrong_one(inputs, monkeypatch):
    monkeypatch.setattr("torch.compile", lambda forward, **_: forward)
    gpu.check_against_cpu(inputs, accelerator="cpu")
    monkeypatch.setattr("torch.compile", lambda forward, **_: lambda *batch: -forward(*batch))
    with pytest.raises(AssertionError, match=r"trainer\.compile=True"):
        gpu.check_against_cpu(inputs, accelerator="cpu")


@pytest.mark.slow
def test_the_learning_check_passes_training_and_catches_a_step_that_learns_nothing(inputs, monkeypatch):
    monkeypatch.setattr("torch.compile", lambda forward, **_: lambda *batch: 0 * forward(*batch))
    with pytest.raises(AssertionError, match=r"trainer\.compile=True"):
        gpu.check_learning(inputs, accelerator="cpu")


@pytest.mark.slow
def test_a_gpu_case_is_timed_against_every_baseline(inputs, monkeypatch):
    monkeypatch.setattr("torch.compile", lambda forward, **_: forward)
    case = gpu.Case("test_resnet", size=32, batch=4, images=16, targets={"plain": 4})
    rows = list(gpu.measure(inputs, case, Hardware.detect("cpu")))
    assert [(row.baseline, row.target) for row in rows] == 2 * [("plain", 4), ("tuned", None), ("ceiling", None)]


@pytest.mark.slow
def test_the_audit_is_set_against_linear_growth_and_its_pairs_are_counted(inputs, monkeypatch):
    monkeypatch.setenv("SKINLAB_CACHE", "replaced by the benchmark, and restored after it")
    usual, large, *_ = audit.audit(inputs, 20, ["backbone.pretrained=false"])
    assert large.baseline_seconds == pytest.approx(10 * usual.seconds) and "200" in large.work
    found, true, false = map(int, re.search(r"(\d+) of (\d+) true pairs, and (\d+)", large.remark).groups())
    assert true / 2 < found <= true and false == 0


@pytest.mark.parametrize(("ours", "expected"), [(0.7, 5), (0.65, None)])
def test_the_speed_up_counts_only_if_the_best_baseline_score_is_reached(ours, expected):
    rows = [(accuracy.OURS, 2, ours), (accuracy.THEIRS, 5, 0.7), (accuracy.THEIRS, 10, 0.6)]
    assert accuracy.speed_up(pd.DataFrame(rows, columns=["contender", "minutes", "score"]), "score") == expected


def test_a_shortcut_is_judged_by_its_paired_differences():
    exact = pd.DataFrame({"score": [0.5, 0.7, 0.9]})
    (row,) = arithmetic.differences(exact, exact.add([0.01, 0.02, 0.03], axis=0))
    margin = 4.303 * 0.01 / 3**0.5  # Student's t for two degrees of freedom
    assert (row["low"], row["high"]) == pytest.approx((0.02 - margin, 0.02 + margin), abs=1e-5)
