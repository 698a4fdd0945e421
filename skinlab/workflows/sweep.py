"""Several jobs: all are checked first, and one that fails does not stop the others."""

import gc
import json
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from skinlab.building import targets
from skinlab.errors import Problems, UserError
from skinlab.reports.terminal import show_cohort
from skinlab.runs import Run
from skinlab.runs.identity import training_code
from skinlab.runs.provenance import provenance
from skinlab.terminal import complain, describe_error, note, say, show_table
from skinlab.workflows.failures import failure_file, recording_failure, state_of
from skinlab.workflows.housekeeping import SCORE_HEADER, validation_scores
from skinlab.workflows.planning import Plan
from skinlab.workflows.signals import is_told_to_stop, obeying_signals
from skinlab.workflows.train import check, train

Launcher = Callable[[Callable[[int], None], Sequence[int]], None]
"""Calls a function with each of the given job numbers, here or in other processes."""


def _in_order(job: Callable[[int], None], numbers: Sequence[int]) -> None:
    for number in numbers:
        job(number)


def sweep(plans: Sequence[Plan], launcher: Launcher = _in_order) -> None:
    _show_plan(plans)
    _check_all(plans)
    for plan in plans:
        provenance(targets(plan.job.config))  # remembers the commits of the code that is loaded now
    attempt = partial(_attempt, plans, [training_code(plan.job.config) for plan in plans])
    to_train: dict[Run, int] = {}
    for number, plan in enumerate(plans):
        if plan.run.finished:
            attempt(number)  # a logger may not have seen it yet
        else:
            to_train.setdefault(plan.run, number)
    if to_train:
        launcher(attempt, list(to_train.values()))
    _summarise(plans)


def _show_plan(plans: Sequence[Plan]) -> None:
    show_cohort(plans[0].cohort)
    others = {text: plan.job.label for plan in reversed(plans) for text in plan.cohort.notes}
    for text in [text for text in others if text not in plans[0].cohort.notes]:
        note(f"{others[text]}: {text}")
    runs = {plan.run: plan for job in plans for plan in (*job.members, job)}
    states = Counter(run.state for run in runs)
    say(
        f"Plan: {len(plans)} job(s) in {len(runs)} run(s): {states['finished']} finished, "
        f"{states['interrupted'] + states['running']} to continue, {states['new']} new.",
        "bold",
    )
    show_table(["job", "state"], ([plan.job.label, state_of(plan.run)] for plan in plans), text_columns=2)
    for change, count in Counter(plan.change() for run, plan in runs.items() if run.state == "new").items():
        if change:
            note(f"The {change} changed, so {count} earlier run(s) cannot be reused and are trained anew.")


def _check_all(plans: Sequence[Plan]) -> None:
    """A check builds the model, so jobs that differ only in their seed share one."""
    problems = Problems()
    unfinished = [plan for plan in plans if not plan.run.finished]
    for plan in {json.dumps(plan.job.config | {"seed": 0}): plan for plan in unfinished}.values():
        with problems.collecting():
            check(plan)
    problems.raise_if_any()


def _attempt(plans: Sequence[Plan], planned_code: Sequence[str], number: int) -> None:
    """Catches here, because Hydra would keep the exception, and with it the model, until the sweep ends."""
    plan = plans[number]
    if not plan.run.finished:
        gc.collect()  # the last job's model, which Lightning's objects hold in a cycle
    say(f"\nJob {number + 1} of {len(plans)}: {plan.job.label}", "bold")
    try:
        with recording_failure(plan.run), obeying_signals():
            if training_code(plan.job.config) != planned_code[number]:  # only another process can see newer code
                raise UserError("The training code was edited while this job waited. Start the sweep again.")
            train(plan)
    except (UserError, OSError) as error:
        complain(f"Job {number + 1} failed: {describe_error(error)}")
    except (Exception, SystemExit) as error:
        if is_told_to_stop(error):
            raise
        complain(f"Job {number + 1} failed:\n{traceback.format_exc()}")


def _summarise(plans: Sequence[Plan]) -> None:
    rows = ([plan.job.label, plan.run.folder.name, *validation_scores(plan.run)] for plan in plans)
    show_table(["job", "run", *SCORE_HEADER], rows, text_columns=2)
    if failed := [f"\n  {plan.job.label}: {_cause(plan)}" for plan in plans if not plan.run.finished]:
        raise UserError(
            f"{len(failed)} of {len(plans)} jobs failed. The same command tries them again.{''.join(failed)}"
        )
    say(f"All jobs are finished. `skinlab compare` compares the runs in {plans[0].run.folder.parent}.", "bold")


def _cause(plan: Plan) -> str:
    for run in (part.run for part in (plan, *plan.members)):
        if state_of(run) == "failed":
            return failure_file(run).read_text(encoding="utf-8").splitlines()[0]
        if run.state == "running":
            return "It is still running."
    return "Its output above, or in the launcher's log, says why."
