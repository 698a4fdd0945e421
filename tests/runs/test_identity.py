import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skinlab as package
from skinlab.files import source_digest
from skinlab.own_code import own_code_digest
from skinlab.runs import Identity, identity
from skinlab.workflows.jobs import compose_jobs
from skinlab.workflows.planning import plan_jobs
from tests.helpers import tiny, write_data_set, write_image


def planned(*overrides):
    return plan_jobs(compose_jobs(tiny(*overrides)))[0]


def restart():
    """Forgets the source that was read, as a new process would."""
    for remembering in source_digest, own_code_digest, identity._our_code:
        remembering.cache_clear()


@pytest.fixture(scope="module")
def plain():
    return planned()


@pytest.fixture
def our_source(tmp_path, monkeypatch):
    """A copy of skinlab's source, which the identity reads in place of the real one."""
    copy = shutil.copytree(Path(package.__file__).parent, tmp_path / "source", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(package, "__file__", str(copy / "__init__.py"))
    yield copy
    restart()


def edit(file):
    file.write_text(file.read_text() + "\nEDITED = True\n")
    restart()


def test_what_cannot_change_the_result_does_not_count(plain):
    same = "logger=wandb", "workers=3", "output_dir=elsewhere", "seed=0", "fusion.dropout=0", "data.limit=1000"
    assert planned(*same).identity == plain.identity


def test_what_can_change_the_result_counts(plain):
    others = "seed=1", "split.seed=1", "data.limit=50", "optimizer.lr=0.01", "augmentation=none", "cache_size=48"
    assert len({plain.identity, *(planned(override).identity for override in others)}) == len(others) + 1


@given(st.permutations(["a", "b", "c"]), st.randoms())
def test_the_order_of_steps_counts_but_not_that_of_keys(plain, order, random):
    def of(steps, items):
        return Identity.of(dict(items) | {"preprocessing": {"steps": dict.fromkeys(steps)}}, plain.cohort)

    items = list(plain.job.config.items())
    assert (of(order, random.sample(items, len(items))) == of("abc", items)) == (order == ["a", "b", "c"])


def test_data_and_weights_count_by_content(tmp_path):
    def of(folder):
        return planned("data=local", f"data.root={folder}", f"backbone.weights={folder / 'weights.pt'}").identity

    first = write_data_set(tmp_path / "first")
    (first / "weights.pt").write_bytes(b"one")
    moved = shutil.copytree(first, tmp_path / "moved")
    assert of(moved) == of(first)
    (moved / "weights.pt").write_bytes(b"two")
    assert of(moved).config != of(first).config
    write_image(moved / "images" / "img_03.jpg", seed=99)
    assert of(moved).cohort != of(first).cohort


def test_only_code_that_trains_counts(plain, our_source):
    for file in "reports/run.py", "training/wandb_logger.py", "workflows/sweep.py":
        edit(our_source / file)
    seen = [Identity.of(plain.job.config, plain.cohort).code]
    assert seen == [plain.identity.code]
    for name in "models/losses", "training/module", "preprocessing/hair", "data/metadata", "workflows/ensemble":
        edit(our_source / f"{name}.py")
        seen.append(Identity.of(plain.job.config, plain.cohort).code)
    assert len(set(seen)) == 6


def test_a_users_class_counts_with_all_that_it_imports(plain, tmp_path, monkeypatch):
    files = {
        "own_lab/__init__.py": "",
        "own_lab/loss.py": "import torch\nfrom .base import Base\nclass Loss(Base):\n def f(self):\n  import own_late",
        "own_lab/base.py": "from own_lab import helpers\nclass Base: pass",
        "own_lab/helpers.py": "",
        "own_lab/optimizer.py": "import torch\nclass Own(torch.optim.SGD): pass",
        "own_late.py": "raise SystemExit('finding it must not run it')",
        "own_lab/plots.py": "",
        "own_lab/logger.py": "class Logger: pass",
    }
    (tmp_path / "own_lab").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    config = plain.job.config | {
        "loss": {"_target_": "own_lab.loss.Loss"},
        "optimizer": {"kind": "own_lab.optimizer.Own"},
        "logger": {"_target_": "own_lab.logger.Logger"},
    }
    counting = []
    for name in list(files)[1:]:
        before = Identity.of(config, plain.cohort)
        edit(tmp_path / name)
        counting += [Path(name).stem] * (Identity.of(config, plain.cohort) != before)
    assert counting == ["loss", "base", "helpers", "optimizer", "own_late"]
    assert "own_late" not in sys.modules


@pytest.mark.slow
def test_the_plan_says_what_changed_and_what_that_costs(skinlab, tmp_path, our_source):
    table = write_data_set(tmp_path / "data") / "labels.csv"
    data = "data=local", "data.root=data"
    assert "changed" not in skinlab("train", "-m", *tiny(*data, "seed=0")).out
    edit(our_source / "models" / "heads.py")
    out = skinlab("train", "-m", *tiny(*data, "seed=0,1")).out
    assert out.index("The training code changed, so 1 earlier run(s)") < out.index("Job 1")
    table.write_text(table.read_text().replace("img_00,nevus", "img_00,melanoma"))
    assert "but the data changed" in skinlab("train", *tiny(*data)).out
    assert len(list(tmp_path.glob("runs/*/metrics.json"))) == 4
