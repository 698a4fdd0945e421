"""`skinlab train`: reads the command line, and runs one job or a sweep."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import hydra
import yaml
from omegaconf import DictConfig

from skinlab.errors import UserError
from skinlab.terminal import complain, describe_error, note, say
from skinlab.workflows.jobs import compose_jobs, search_path
from skinlab.workflows.overrides import key_of, quoted
from skinlab.workflows.signals import obeying_signals

_UNFOLLOWED = {
    "hydra/sweeper": "List the values after -m, or use a W&B sweep",
    "hydra.sweeper": "List the values after -m",
    "hydra.run": "Set output_dir",
    "hydra.job.chdir": "Set output_dir",
}


@obeying_signals()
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
    _refuse_unfollowed(options.overrides, options.multirun)
    jobs = compose_jobs(options.overrides, options.multirun, options.config_dir)
    for_hydra = [*jobs[0].overrides, *search_path(options.config_dir)]
    if options.help:
        return _hydra_main(
            [*for_hydra, f"hydra.help.header={quoted(_experiments(options.config_dir))}", "--help"], print
        )
    if options.cfg:
        return print(yaml.safe_dump_all([job.config for job in jobs], sort_keys=False, allow_unicode=True), end="")

    # These import torch, which takes seconds.
    from skinlab.reports.terminal import show_cohort, show_scores
    from skinlab.workflows.failures import recording_failure
    from skinlab.workflows.planning import plan_jobs
    from skinlab.workflows.sweep import sweep
    from skinlab.workflows.train import train

    plans = plan_jobs(jobs)
    if options.multirun:
        return sweep(plans, partial(_launch_jobs, for_hydra))
    show_cohort(plans[0].cohort)
    if plans[0].run.state == "new" and (change := plans[0].change()):
        note(f"An earlier run has the same settings, but the {change} changed, so this is a new run.")
    with recording_failure(plans[0].run), obeying_signals():
        return show_scores(train(plans[0]))


def _experiments(config_dir: Path | None) -> str:
    """Hydra's help lists no group from the search path."""
    folders = [Path(str(files("skinlab.experiments"))), *filter(None, [config_dir])]
    return ", ".join(sorted({file.stem for folder in folders for file in folder.glob("experiment/*.yaml")}))


def _refuse_unfollowed(overrides: Sequence[str], multirun: bool) -> None:
    needing_sweep = {} if multirun else dict.fromkeys(["hydra/launcher", "hydra.launcher"], "Add -m")
    for override in overrides:
        for key, advice in (_UNFOLLOWED | needing_sweep).items():
            if key_of(override).startswith(key):
                raise UserError(f"{override} has no effect here. {advice}.")


def _launch_jobs(overrides: Sequence[str], job: Callable[[int], None], numbers: Sequence[int]) -> None:
    """The jobs are already composed, so Hydra sweeps over their numbers alone."""
    if any("submitit" in override for override in overrides):
        say(f"Submitting {len(numbers)} job(s). Their logs are in .hydra/.submitit in the output folder.")
    arguments = ["--multirun", *overrides, f"+job_number={','.join(map(str, numbers))}"]
    try:
        _hydra_main(arguments, lambda config: job(config.job_number))
    except Exception as error:  # a job's own errors never get here; the summary follows
        complain(f"The launcher stopped: {describe_error(error)}")


def _hydra_main(arguments: list[str], task: Callable[[DictConfig], None]) -> None:
    """Without HYDRA_FULL_ERROR, Hydra would print an error and exit."""
    with patch.object(sys, "argv", ["skinlab", *arguments]), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        hydra.main("pkg://skinlab.conf", "train", version_base="1.3")(lambda config: task(config))()
