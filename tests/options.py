"""The options of the config groups, as their files give them."""

from pathlib import Path

import yaml

CONF = Path(__file__).parents[1] / "conf"


def options(group):
    return sorted(path.stem for path in (CONF / group).glob("[!_]*.yaml"))


def option(group, name):
    return yaml.safe_load((CONF / group / f"{name}.yaml").read_text(encoding="utf-8"))
