"""Several jobs: all are checked first, and one that fails does not stop the others."""

import gc
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from skinlab.errors import Problems, UserError
from skinlab.reports.tables import rate
from skinlab.reports.terminal import show_cohort
from skinlab.terminal import complain, describe_error, note, say, show_table
from skinlab.workflows.planning import Plan
from skinlab.workflows.train import check, train

Launcher = Callable[[Callable[[int], None]], None]
"""Calls its argument with each job's number. Without one, the jobs run here, in order."""


def sweep(plans: Sequence[Plan], launcher: Launcher | None = None) -> None:
    _show_plan(plans)
    problems = Problems()
    for plan in plans:
        with problems.collecting():
            check(plan)
    problems.raise_if_any()
    if launcher:
        launcher(partial(_attempt, plans))
    else:
        for number in range(len(plans)):
            _attempt(plans, number)
    show_table(["job", "run", "validation balanced accuracy"], map(_summary, plans), text_columns=2)
    if failed := [plan.job.label for plan in plans if not plan.run.finished]:
        raise UserError(
            f"{len(failed)} of {len(plans)} jobs failed: {'; '.join(failed)}. The same command tries them again."
        )


def _show_plan(plans: Sequence[Plan]) -> None:
    show_cohort(plans[0].cohort)
    runs = {plan.run: plan for job in plans for plan in (*job.members, job)}
    states = Counter(run.state for run in runs)
    say(
        f"Plan: {len(plans)} job(s) in {len(runs)} run(s): {states['finished']} finished, "
        f"{states['interrupted'] + states['running']} to continue, {states['new']} new.",
        "bold",
    )
    show_table(["job", "state"], ([plan.job.label, plan.run.state] for plan in plans), text_columns=2)
    for change, count in Counter(plan.change() for run, plan in runs.items() if run.state == "new").items():
        if change:
            note(f"The {change} changed, so {count} earlier run(s) cannot be reused and are trained anew.")


def _attempt(plans: Sequence[Plan], number: int) -> None:
    """Catches here, because Hydra would keep the exception, and with it the model, until the sweep ends."""
    say(f"\nJob {number + 1} of {len(plans)}: {plans[number].job.label}", "bold")
    try:
        train(plans[number])
    except (UserError, OSError) as error:
        complain(f"Job {number + 1} failed: {describe_error(error)}")
    except Exception:
        complain(f"Job {number + 1} failed:\n{traceback.format_exc()}")
    gc.collect()


def _summary(plan: Plan) -> list[str]:
    """Validation scores only, so that nobody picks on test."""
    score = rate((plan.run.metrics["val"] or {}).get("balanced_accuracy")) if plan.run.finished else "failed"
    return [plan.job.label, plan.run.folder.name, score]
