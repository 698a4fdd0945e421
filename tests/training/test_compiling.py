"""`trainer.compile=true`. The quick tests trace for real, and leave out only the generation of code."""

import re
import shutil

import numpy as np
import pytest
import torch

from skinlab.errors import UserError
from skinlab.workflows.jobs import compose_jobs
from skinlab.workflows.planning import plan_jobs
from skinlab.workflows.sweep import sweep
from tests.helpers import tiny, train_tiny


@pytest.fixture(autouse=True)
def nothing_compiled_yet():
    torch.compiler.reset()


def use_backend(monkeypatch, backend):
    real = torch.compile
    monkeypatch.setattr(torch, "compile", lambda forward, mode, **options: real(forward, backend=backend, **options))


@pytest.fixture
def graphs(monkeypatch):
    traced = []
    use_backend(monkeypatch, lambda graph, inputs: traced.append(graph) or graph.forward)
    return traced


def swept(folder, *overrides):
    plans = plan_jobs(compose_jobs(tiny(f"output_dir={folder}", *overrides), sweep=True))
    sweep(plans)
    return [plan.run.predictions.probabilities for plan in plans]


def test_a_sweep_compiles_once_and_each_job_trains_its_own_model(tmp_path, graphs):
    grid = "seed=0,1", "loss=ce,focal", "trainer.max_epochs=2"
    np.testing.assert_allclose(swept(tmp_path, *grid, "trainer.compile=true"), swept(tmp_path, *grid), atol=1e-5)
    assert len(graphs) == 1


def test_a_sweep_goes_on_compiling_past_eight_different_steps(tmp_path, graphs):
    swept(tmp_path, "fusion=metadata_only", "batch_size=range(8,18)", "trainer.compile=true")
    assert len(graphs) == 10


@pytest.mark.parametrize("cause", [OSError("No working\ncompiler"), AssertionError()])
def test_a_failure_to_compile_names_its_cause_and_the_setting(tmp_path, monkeypatch, cause):
    def failing(graph, inputs):
        raise cause

    use_backend(monkeypatch, failing)
    with pytest.raises(UserError, match=f"{re.escape(repr(cause))}. Remove trainer.compile"):
        train_tiny(tmp_path, "trainer.compile=true")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="compiling for a CPU needs g++")
def test_generated_code_trains_the_same_model_before_and_after_the_thaw(tmp_path):
    settings = "optimizer=sgd", "trainer.max_epochs=2", "trainer.freeze_epochs=1", "trainer.monitor=loss"
    np.testing.assert_allclose(*swept(tmp_path, *settings, "trainer.compile=true,false"), atol=1e-4)
