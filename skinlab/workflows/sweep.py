"""Several jobs: all are checked first, and one that fails does not stop the others."""

import gc
import traceback
from collections.abc import Callable, Sequence
from functools import partial

from skinlab.errors import Problems, UserError
from skinlab.reports.tables import rate
from skinlab.reports.terminal import show_cohort
from skinlab.terminal import complain, describe_error, say, show_table
from skinlab.workflows.planning import Plan
from skinlab.workflows.train import check, train

Launcher = Callable[[Callable[[int], None]], None]
"""Calls its argument with each job's number."""


def sweep(plans: Sequence[Plan], launcher: Launcher) -> None:
    problems = Problems()
    for plan in plans:
        with problems.collecting():
            check(plan)
    problems.raise_if_any()
    show_cohort(plans[0].cohort)
    launcher(partial(_attempt, plans))
    show_table(["job", "run", "validation balanced accuracy"], [_summary(plan, plans) for plan in plans], 2)
    if failed := sum(not plan.run.finished for plan in plans):
        raise UserError(f"{failed} of {len(plans)} jobs failed. The same command tries them again.")


def _attempt(plans: Sequence[Plan], number: int) -> None:
    """Catches here, because Hydra would keep the exception, and with it the model, until the sweep ends."""
    say(f"\nJob {number + 1} of {len(plans)}: {_label(plans[number], plans)}", "bold")
    try:
        train(plans[number])
    except (UserError, OSError) as error:
        complain(f"Job {number + 1} failed: {describe_error(error)}")
    except Exception:
        complain(f"Job {number + 1} failed:\n{traceback.format_exc()}")
    gc.collect()


def _label(plan: Plan, plans: Sequence[Plan]) -> str:
    """The overrides in which the jobs differ."""
    return " ".join(text for text in plan.job.overrides if any(text not in other.job.overrides for other in plans))


def _summary(plan: Plan, plans: Sequence[Plan]) -> list[str]:
    """Validation scores only, so that nobody picks on test."""
    score = rate((plan.run.metrics["val"] or {}).get("balanced_accuracy")) if plan.run.finished else "failed"
    return [_label(plan, plans), plan.run.folder.name, score]
