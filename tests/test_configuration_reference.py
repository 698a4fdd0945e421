"""docs/configuration.md stays true to conf/."""

import re
import sys

import pytest
import yaml

from skinlab.building import build
from tests.options import CONF, option, options

PAGE = (CONF.parent / "docs/configuration.md").read_text(encoding="utf-8")
SECTIONS = {text.partition("\n")[0].lower(): text for text in PAGE.split("\n## ")}
GROUPS = "preprocessing", "augmentation", "metadata", "backbone", "fusion", "loss", "optimizer", "schedule"
TOP = yaml.safe_load((CONF / "train.yaml").read_text(encoding="utf-8"))
EXPLAINED_IN_WORDS = "augmentation.transforms", "metadata.age_groups", "backbone.name", "optimizer.kind"


def keys_of(node, prefix=""):
    for name, value in node.items():
        if name.startswith("_") or name in ("defaults", "hydra"):
            continue
        if isinstance(value, dict) and prefix + name not in EXPLAINED_IN_WORDS:
            yield from keys_of(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def stated_defaults(section, key, of=None):
    """From the key's rows. Where a table has the column "Of", only from those for that option."""
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith(f"| `{key}` |")]
    fitting = [row for row in rows if len(row) == 3 or row[1] == "all" or f"`{of}`" in row[1]]
    return [yaml.safe_load(row[-2].strip("`")) for row in fitting]


def test_every_top_level_key_is_listed_with_its_default():
    keys = dict(keys_of(TOP))
    assert {key: stated_defaults(SECTIONS["keys"], key) for key in keys} == {key: [keys[key]] for key in keys}


def test_every_group_is_listed_with_its_default():
    chosen = {group: name for entry in TOP["defaults"] if isinstance(entry, dict) for group, name in entry.items()}
    stated = dict(re.findall(r"^\| \[?`(\w+)`\S* \| `?(\w+)`? \|", SECTIONS["groups"], re.MULTILINE))
    assert stated == {group: name or "none" for group, name in chosen.items() if "hydra" not in group}


@pytest.mark.parametrize(("group", "name"), [(group, name) for group in GROUPS for name in options(group)])
def test_every_option_is_listed_with_its_keys_and_their_defaults(group, name):
    section = SECTIONS[group]
    assert f"`{name}`" in section
    for key, default in keys_of(option(group, name), f"{group}."):
        assert f"`{key}`" in section
        if key == "backbone.name":
            assert re.search(rf"\| `{name}` \| [^|]*`{default}`", section)
        elif key not in EXPLAINED_IN_WORDS:
            assert stated_defaults(section, key, of=name) == [default], key


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_augmentation_example_builds():
    assert len(build(yaml.safe_load(example("yaml")), "augmentation").pipeline) == 2


def test_the_python_example_trains_without_hydra(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for module in "hydra", "skinlab.workflows":
        monkeypatch.setitem(sys.modules, module, None)  # importing it now fails
    names = {}
    exec(example("python"), names)
    assert names["probabilities"].shape == (len(names["data"].held_out), 4)
    assert not list(tmp_path.iterdir())
