"""`skinlab compare`."""

from collections.abc import Sequence
from pathlib import Path

from skinlab.errors import UserError
from skinlab.evaluation.assessment import HEADLINES
from skinlab.evaluation.comparison import Question, contests_of
from skinlab.evaluation.thresholds import Aim
from skinlab.reports.comparison import ComparisonReport
from skinlab.reports.output import OutputFolder
from skinlab.terminal import note, say, show_table
from skinlab.workflows.gathering import gather


def question_of(
    score: str, baseline: str | None, by: Sequence[str], specificity: float, sensitivity: float
) -> Question:
    if score not in HEADLINES:
        raise UserError(f"--score {score} is unknown. Choose from: {', '.join(HEADLINES)}.")
    aims = Aim("specificity", specificity), Aim("sensitivity", sensitivity)
    for rate, level in aims:
        if not 0 < level <= 1:
            raise UserError(f"--{rate} must be above 0 and at most 1, such as 0.95.")
    return Question(score, baseline, by, aims)


def compare(paths: Sequence[Path], out: Path, question: Question, table: Path | None, malignant: Sequence[str]) -> None:
    folder = OutputFolder(out.expanduser(), inputs=[*paths, *filter(None, [table])])
    entries, notes = gather(paths, table, malignant)
    report = ComparisonReport(contests_of(entries, question), notes)
    page = report.write(folder)
    for section in report.sections:
        say(f"\n{section.heading}", "bold")
        for caption, brief in section.brief():
            say(f"{caption}:")
            show_table(*brief)
        for text in section.notes:
            note(text)
    for text in report.notes:
        note(text)
    say(f"Comparison: {page.absolute()}", "bold")
