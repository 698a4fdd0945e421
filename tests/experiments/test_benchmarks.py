"""The benchmarks' own machinery. Nothing here asserts a time."""

import pytest

from experiments.benchmarks import gpu, plain
from experiments.benchmarks.inputs import Inputs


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
