"""A researcher's own repository, with only the wheel installed. Its code is that of docs/extending.md."""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import yaml

from tests.helpers import tiny

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[1]
PAGE = (CHECKOUT / "docs" / "extending.md").read_text(encoding="utf-8")


def run(folder, *command):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def commit(folder):
    run(folder, "git", "init", "--quiet")
    run(folder, "git", "add", ".")
    run(folder, "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-qm", "Save")
    return run(folder, "git", "rev-parse", "HEAD")


@pytest.fixture
def source(tmp_path):
    """A copy, so that building leaves nothing in the checkout, and takes nothing from an earlier build."""
    for name in "skinlab", "conf", "experiments":
        shutil.copytree(CHECKOUT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in [CHECKOUT / "pyproject.toml", CHECKOUT / "README.md", *CHECKOUT.glob("LICEN*")]:
        shutil.copy(file, tmp_path / "source")
    return tmp_path / "source"


@pytest.fixture
def scripts(tmp_path):
    """Of an environment that borrows our dependencies. Python runs no editable hook from a borrowed folder."""
    venv.create(tmp_path / "environment")
    (packages,) = (tmp_path / "environment").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(path for path in sys.path if path.endswith("site-packages")))
    return tmp_path / "environment" / "bin"


def pip(scripts, action, *arguments):
    options = "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"
    run(scripts, scripts / "python", "-m", "pip", action, *options, *arguments)


def configs(study):
    return {path.parent: yaml.safe_load(path.read_text()) for path in study.glob("runs/*/config.yaml")}


def test_a_researcher_adds_sweeps_edits_and_compares_their_own_method(tmp_path, source, scripts):
    pip(scripts, "wheel", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    pip(scripts, "install", "--ignore-installed", *tmp_path.glob("*.whl"))
    study = tmp_path / "my-study"
    files = re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL)
    assert len(files) == 6
    for name, text in [*files, (".gitignore", "runs\n__pycache__\n")]:
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (study / name).write_text(text)
    first_commit = commit(study)
    imported = run(
        study, scripts / "python", "-c", "import skinlab.conf as c, skinlab as s; print(c.__file__, s.__file__)"
    )
    assert imported.count(str(scripts.parent)) == 2

    train, compare = (line.split()[1:] for line in re.search(r"```bash\n(.*?)```", PAGE, re.DOTALL)[1].splitlines())
    small = [text for text in tiny() if not text.startswith("backbone.")]
    run(study, scripts / "skinlab", *train, *small)
    before = configs(study)
    assert [config["git"] for config in before.values()] == [{"mylab": first_commit}] * 8
    assert len({(folder / "predictions.csv").read_text() for folder in before}) == 8

    run(study, scripts / "skinlab", *compare)
    tables = "".join(path.read_text() for path in study.glob("comparison/*.csv"))
    assert all(option in tables for option in ("gated", "metadata_concat", "poly"))

    head = study / "mylab" / "heads.py"
    head.write_text(head.read_text().replace("torch.sigmoid", "torch.tanh"))
    output = run(study, scripts / "python", "-m", "skinlab.train", *train[1:], *small)
    assert "4 finished, 0 to continue, 4 new" in output
    assert "The training code changed, so 4 earlier run(s)" in output
    added = [config for folder, config in configs(study).items() if folder not in before]
    assert [(config["choices"]["fusion"], config["git"]["mylab"]) for config in added] == [
        ("gated", f"{first_commit}-dirty")
    ] * 4


def test_an_install_from_a_git_address_trains_and_records_its_commit(tmp_path, source, scripts):
    expected = commit(source)
    pip(scripts, "install", "--ignore-installed", f"git+{source.as_uri()}")
    run(tmp_path, scripts / "skinlab", "train", *tiny("experiment=demo"))
    assert [config["git"] for config in configs(tmp_path).values()] == [{"skinlab": expected}]
