"""`skinlab train`: reads the command line, and runs one job or a sweep."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from skinlab.errors import UserError
from skinlab.terminal import note
from skinlab.workflows.jobs import compose_jobs, search_path
from skinlab.workflows.overrides import repaired


def launch(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("skinlab train", add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir", type=Path)
    options, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        raise UserError(f"{unknown[0]} is not an option. Settings are written KEY=VALUE; --help lists them.")
    if options.config_dir:  # its classes lie in the current folder, which only `python -m` puts on the path
        sys.path.append(str(Path.cwd()))
    jobs = compose_jobs(options.overrides, options.multirun, options.config_dir)
    overrides = [
        *(repaired(text, options.multirun) for text in options.overrides),
        *search_path(options.config_dir),
    ]
    if options.help:
        return _hydra_main([*jobs[0].overrides, *search_path(options.config_dir), "--help"], print)
    if options.cfg:
        return print(yaml.safe_dump_all([job.config for job in jobs], sort_keys=False, allow_unicode=True), end="")

    # These import torch, which takes seconds.
    from skinlab.reports.terminal import show_cohort, show_scores
    from skinlab.workflows.planning import plan_jobs
    from skinlab.workflows.sweep import sweep
    from skinlab.workflows.train import train

    plans = plan_jobs(jobs)
    if options.multirun:
        return sweep(plans, lambda job: _hydra_main(["--multirun", *overrides], job))
    show_cohort(plans[0].cohort)
    if plans[0].run.state == "new" and (change := plans[0].change()):
        note(f"An earlier run has the same settings, but the {change} changed, so this is a new run.")
    return show_scores(train(plans[0]))


def _hydra_main(arguments: list[str], job: Callable[[int], None]) -> None:
    """Hands over to Hydra, whose launcher calls `job` with each job's number, here or in other processes."""

    def task(config: DictConfig) -> None:
        job(HydraConfig.get().job.num)

    with patch.object(sys, "argv", ["skinlab", *arguments]):
        hydra.main("pkg://skinlab.conf", "train", version_base="1.3")(task)()
