"""A cohort and a run's scores, as the terminal shows them."""

from skinlab.data import Cohort
from skinlab.reports.tables import cohort_table, headline_table, scope
from skinlab.runs import Run
from skinlab.terminal import note, say, show_table


def show_cohort(cohort: Cohort) -> None:
    say(f"{cohort.name}: {len(cohort.table):,} images, grouped by {cohort.grouped_by}.", "bold")
    show_table(*cohort_table(cohort))
    for reason, count in cohort.dropped["reason"].str.split(":").str[0].value_counts().items():
        note(f"Left out, and listed in dropped.csv: {count:,} row(s), {reason}.")
    for text in cohort.notes:
        note(text)


def show_scores(run: Run) -> None:
    say(f"\n{scope(run.cohort)}", "bold")
    show_table(*headline_table(run.metrics))
    say(f"Report: {run.report_file.absolute()}", "bold")
