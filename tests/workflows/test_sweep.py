import gc
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from skinlab.runs import Run
from skinlab.training import LesionModule
from skinlab.training.hardware import claim_gpu
from tests.helpers import only_run, tiny
from tests.workflows.children import Child, results

TROUBLE = """
import sys, torch

class Loss(torch.nn.Module):
    def __init__(self, label_smoothing, trouble):
        super().__init__()
        self.trouble = trouble

    def forward(self, logits, targets):
        if self.trouble == "exit":
            sys.exit(0)
        if self.trouble == "memory":
            torch.empty(2**60, dtype=torch.uint8)
        if self.trouble == "bug":
            raise KeyError("a bug")
        return torch.nn.functional.cross_entropy(logits, targets) * (torch.nan if self.trouble == "nan_loss" else 1)
"""


@pytest.fixture
def troubled(tmp_path, monkeypatch):
    """Overrides for a loss that fails as `loss.trouble` says."""
    (tmp_path / "trouble.py").write_text(TROUBLE)
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda kinds, *more: tiny("loss._target_=trouble.Loss", f"+loss.trouble={kinds}", *more)
    sys.modules.pop("trouble", None)


def test_failed_jobs_are_reported_and_the_others_go_on(skinlab, troubled):
    outcome = skinlab("train", "-m", *troubled("nan_loss,memory,exit,bug,none"))
    assert outcome.code == 1
    at_once, summary = outcome.err.split("4 of 5 jobs failed")
    for number, cause in enumerate(["stopped being finite", "ran out of memory", "SystemExit", "a bug"], 1):
        assert cause in at_once.split(f"Job {number} failed")[1].split(f"Job {number + 1} failed")[0]
    assert all(cause in summary for cause in ["=nan_loss: The loss stopped", "=memory: Training ran out", "a bug"])
    listed = skinlab("runs").out
    assert (listed.count("failed"), listed.count("finished")) == (4, 1)
    gc.collect()
    assert not [thing for thing in gc.get_objects() if type(thing) is LesionModule and hasattr(thing.loss, "trouble")]


def test_a_members_failure_is_kept_and_given_as_its_ensembles(skinlab, troubled):
    outcome = skinlab("train", "-m", *troubled("nan_loss", "fusion=ensemble", "fusion.members=[test_resnet]"))
    assert "The loss stopped being finite" in outcome.err.split("1 of 1 jobs failed")[1]
    assert "failed" in skinlab("runs").out


def test_the_same_command_reuses_runs_and_shows_only_validation_scores(skinlab, tmp_path, monkeypatch):
    monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path / "cache"))
    assert skinlab("train", "-m", *tiny("seed=0,1")).code == 0
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*seed*/*")}
    outcome = skinlab("train", "-m", *tiny("seed=1,2,0", "workers=0"))
    assert "2 finished, 0 to continue, 1 new" in outcome.out
    assert outcome.out.count("Epoch 1/1") == 1
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "runs"]
    assert len(list(tmp_path.glob("cache/images/*/*.shard"))) == 1

    runs = Run.all_in(tmp_path / "runs")
    assert len({run.predictions.probabilities.tobytes() for run in runs}) == 3
    for table in outcome.out[outcome.out.rindex("validation balanced") :], skinlab("runs").out:
        for run in runs:
            scores = run.metrics["val"]
            assert f"{scores['balanced_accuracy']:.3f} {scores['auroc_macro']:.3f}" in " ".join(table.split())
        assert " test " not in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "backbone.name=test_resnet,test_resnett"], "no model 'test_resnett'"),
        (["-m", "loss.label_smoothing=0,7"], "loss.label_smoothing=7"),
        (["-m", "seed=0,1", "trainer.devices=2"], "hydra/launcher=joblib"),
        (["hydra/launcher=joblib"], "Add -m"),
        (["-m", "hydra.sweeper.params={seed:1}"], "no effect"),
        (["-m", "hydra/launcher=jobilb"], "no option 'jobilb'"),
        (["--multi"], "not an option"),
    ],
)
def test_every_job_is_checked_before_the_first_trains(skinlab, tmp_path, arguments, message):
    flags, overrides = [a for a in arguments if a[0] == "-"], [a for a in arguments if a[0] != "-"]
    outcome = skinlab("train", *flags, *tiny(*overrides))
    assert outcome.code == 1
    assert message in outcome.err
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_slurm_variables_do_not_make_a_job_distributed(skinlab, monkeypatch):
    variables = {"NTASKS": "4", "NNODES": "2", "PROCID": "3", "LOCALID": "1", "NODEID": "1", "JOB_NAME": "sweep"}
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    torch.save({}, "hpc_ckpt_1.ckpt")  # left by another project
    assert skinlab("train", *tiny()).code == 0
    assert only_run("runs").finished


def test_a_job_refuses_code_that_was_edited_while_it_waited(tmp_path, troubled, capsys):
    from skinlab.errors import UserError
    from skinlab.files import source_digest
    from skinlab.own_code import own_code_digest
    from skinlab.workflows.jobs import compose_jobs
    from skinlab.workflows.planning import plan_jobs
    from skinlab.workflows.sweep import sweep

    def launcher(job, numbers):
        (tmp_path / "trouble.py").write_text(TROUBLE.replace("else 1", "else 2"))
        source_digest.cache_clear(), own_code_digest.cache_clear()  # as in a new process
        job(numbers[0])

    with pytest.raises(UserError, match="1 of 1 jobs failed"):
        sweep(plan_jobs(compose_jobs(troubled("none", f"output_dir={tmp_path / 'runs'}"), sweep=True)), launcher)
    assert "edited while this job waited" in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


def command(folder, *arguments):
    line = [sys.executable, "-m", "skinlab.train", "-m", *arguments]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=1200)


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_launchers_give_the_results_of_one_process(skinlab, tmp_path, troubled, launcher):
    # joblib starts a worker for each core, so the test would cost more on a large machine.
    limit = ["hydra.launcher.n_jobs=2"] if launcher == "joblib" and os.cpu_count() > 2 else []
    arguments = troubled("nan_loss,none", "workers=1", "output_dir=by launcher", f"hydra/launcher={launcher}", *limit)
    done = command(tmp_path, *arguments)
    assert done.returncode == 1
    assert "1 of 2 jobs failed" in done.stderr
    assert "=nan_loss: The loss stopped being finite" in done.stderr
    assert skinlab("train", *troubled("none")).code == 0
    assert results(tmp_path / "by launcher") == results(tmp_path / "runs") != {}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_over_fifty_jobs(tmp_path, troubled):
    """Half of the jobs fail. Each model, with its gradients and optimiser, takes 40 MB."""

    def prepare():
        def measure(module):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            print("resident", pages * os.sysconf("SC_PAGE_SIZE") / 1e6)

        LesionModule.on_fit_start = measure

    settings = "seed=range(25)", "fusion.hidden=[1500,1500]", f"output_dir={tmp_path / 'runs'}"
    child = Child(tmp_path / "log", "-m", *reversed(troubled("none,nan_loss", *settings)), prepare=prepare)
    assert child.wait() == 1
    megabytes = [float(line.split()[1]) for line in child.output.splitlines() if line.startswith("resident")]
    assert len(megabytes) == 50
    assert max(megabytes[40:]) - max(megabytes[:10]) < 60


def test_parallel_jobs_claim_different_gpus():
    context = multiprocessing.get_context("fork")
    claimed, together = context.SimpleQueue(), context.Barrier(3)
    jobs = [context.Process(target=lambda: (claimed.put(claim_gpu(3)), together.wait(300))) for _ in range(3)]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert sorted(claimed.get() for _ in jobs) == [0, 1, 2]


def test_ctrl_c_says_how_to_continue(skinlab, monkeypatch):
    monkeypatch.setattr(LesionModule, "on_fit_start", lambda _: signal.raise_signal(signal.SIGINT))
    outcome = skinlab("train", "-m", *tiny("seed=0,1"))
    assert (outcome.code, outcome.err) == (130, "Interrupted. The same command continues from here.\n")
    assert "interrupted" in skinlab("runs").out
