"""The page, tables and figures of a comparison."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from skinlab.data.tables import write_csv
from skinlab.evaluation import Predictions, caveats
from skinlab.evaluation.assessment import Row
from skinlab.evaluation.calibration import reliability
from skinlab.evaluation.comparison import Contest
from skinlab.reports import markup, plots
from skinlab.reports.findings import Cell, cell, numbers, readable, subgroup_tables, title
from skinlab.reports.output import Content, OutputFolder
from skinlab.reports.pages import write_page
from skinlab.reports.tables import SPLIT_NAMES, Table, rate

_PAGE = "comparison.html"
_MOST_INTERVALS_DRAWN, _MOST_CURVES_DRAWN, _MOST_TEST_SETS_DRAWN = 30, 6, 6


class Section:
    """All that is shown of one test set. `number` is None if there is no other."""

    def __init__(self, contest: Contest, number: int | None) -> None:
        self.contest, self.number, self.rows = contest, number, contest.tables()
        self.notes = list(caveats.within(contest))
        self.score, self.split = contest.question.score, SPLIT_NAMES[contest.images.split]
        rows, data = contest.images.rows, contest.largest.cohort
        images = f"{len(rows):,} {'out-of-fold' if contest.is_out_of_fold else self.split} images"
        self.heading = f"Test set {number}: {images}" if number else images
        if "file" not in contest.largest.options:
            self.heading += f" of {data.name}, with the split grouped by {data.grouped_by}"
        self.groups = rows["group"].nunique()
        shown = contest.baseline.shown
        self.options = [] if "file" in shown else list(shown)
        self.text_columns = 1 + max(1, len(self.options))

    def table(self, name: str, without: Sequence[str] = (), **wanted: object) -> Table:
        rows = [row for row in self.rows[name] if all(row[key] == value for key, value in wanted.items())]
        return readable(rows, [*without, *wanted])

    @property
    def differences(self) -> Table:
        return readable([row | {"score": title(row["score"])} for row in self.rows["differences"]], ["baseline"])

    def results(self, of_malignant: bool = False) -> Table:
        """A column for each option that differs. Without benign and malignant classes, their table has no rows."""
        keys = [
            key
            for key in self.contest.assessed[self.contest.baseline].scores
            if key.startswith("malignant_") == of_malignant
        ]
        keys = keys if of_malignant else [f"val_{self.score}", *keys]
        rows = [
            [cell("rank", row["rank"]), *(row[name] for name in self.options or ["setting"]), str(row["runs"])]
            + [_with_spread(row, key) for key in keys]
            for row in self.rows["results"]
            if keys
        ]
        return Table(["Rank", *(self.options or ["Setting"]), "Runs", *map(title, keys)], rows)

    @property
    def operating_points(self) -> dict[str, Table]:
        aims = dict.fromkeys((row["target"], row["aim"]) for row in self.rows["operating_points"])
        return {f"{target}, at {aim}": self.table("operating_points", target=target, aim=aim) for target, aim in aims}

    def brief(self) -> Iterator[tuple[str, Table]]:
        """What fits into a terminal: the chosen score, and its differences."""
        rows = [
            [row["setting"], str(row["runs"]), rate(row[f"val_{self.score}"]), cell(self.score, row.get(self.score))]
            for row in self.rows["results"]
        ]
        yield (
            f"{title(self.score)}, best on validation first",
            Table(["Setting", "Runs", "Validation", f"{self.split.capitalize()} (95% interval)"], rows),
        )
        if (gaps := self.table("differences", ["baseline", "p"], score=self.score)).rows:
            yield f"Against {self.contest.baseline.name}", gaps

    @cached_property
    def details(self) -> dict[str, dict[str, Table]]:
        """Each setting's tables by class and by subgroup."""
        of_setting: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for name in "per_class", "subgroups":
            for row in self.rows[name]:
                of_setting[row["setting"]][name].append({key: value for key, value in row.items() if key != "setting"})
        return {
            setting: {"class": readable(rows["per_class"]), **subgroup_tables(rows["subgroups"])}
            for setting, rows in of_setting.items()
        }

    def figures(self) -> dict[str, Figure]:
        contest, images, axis = self.contest, self.contest.images, title(self.score)
        listed, best = contest.settings[:_MOST_INTERVALS_DRAWN], contest.settings[:_MOST_CURVES_DRAWN]
        target, marks = next(iter(images.targets.items()))
        curves, bins = {}, {}
        for setting in best:  # a setting's curve is drawn through the predictions of all its seeds
            repeats = contest.assessed[setting].probabilities
            labels, probabilities = np.tile(images.labels, len(repeats)), np.concatenate(list(repeats))
            curves[setting.name] = marks[labels], probabilities[:, marks].sum(axis=1)
            bins[setting.name] = reliability(labels, probabilities)
        figures = {
            "roc": plots.roc_of_models(curves, target),
            "reliability": plots.reliability_diagram(bins, legend_below=True),
        }
        if self.score in contest.assessed[contest.baseline].scores:
            scores = {each.name: contest.assessed[each].scores[self.score] for each in listed}
            runs = {each.name: each.over_runs(images.split, self.score).tolist() for each in listed}
            figures["scores"] = plots.intervals(scores, f"{axis} on the {self.split} images", runs)
            if gaps := {
                name: each - contest.assessed[contest.baseline].scores[self.score]
                for name, each in scores.items()
                if name != contest.baseline.name
            }:
                figures["differences"] = plots.intervals(gaps, f"{axis} minus the baseline's", reference=0)
        return figures


def _with_spread(row: Row, key: str) -> str:
    text, spread = cell(key, row.get(key)), row.get(f"{key}_sd", np.nan)
    if np.isnan(spread) or text == "-":
        return text
    return Cell(f"{text.main} ± {rate(spread)}", text.aside) if isinstance(text, Cell) else f"{text} ± {rate(spread)}"


class ComparisonReport:
    def __init__(self, contests: Sequence[Contest], notes: Sequence[str]) -> None:
        self.sections = [
            Section(each, number if len(contests) > 1 else None) for number, each in enumerate(contests, 1)
        ]
        self.notes = [*notes, *caveats.between(contests)]

    def write(self, output: OutputFolder) -> Path:
        files: dict[str, Content] = dict(self._tables()) | dict(self._out_of_fold())
        drawn: dict[Section, dict[str, bytes]] = {section: {} for section in self.sections}
        for section in self.sections[:_MOST_TEST_SETS_DRAWN]:
            for name, figure in section.figures().items():
                stem = f"figures/{name}-{section.number}" if section.number else f"figures/{name}"
                files[f"{stem}.svg"] = drawn[section][name] = plots.as_vector(figure, "svg")
                files[f"{stem}.pdf"] = plots.as_vector(figure, "pdf")
        content = {"title": "Comparison", "notes": self.notes, "sections": drawn, "title_of": title}
        output.write({_PAGE: lambda path: write_page(path, "comparison.html", **content)} | files)
        return output.folder / _PAGE

    def _tables(self) -> Iterator[tuple[str, Content]]:
        for name in self.sections[0].rows:
            rows = [({"test_set": s.number} if s.number else {}) | row for s in self.sections for row in s.rows[name]]
            if rows:
                yield f"{name}.csv", partial(write_csv, numbers(rows))
        printed: dict[str, list[str]] = defaultdict(list)
        for section in self.sections:
            for name, table, text_columns in [
                ("results", section.results(), section.text_columns),
                ("malignant", section.results(of_malignant=True), section.text_columns),
                ("differences", section.differences, 2),
                ("cohort", section.table("cohort"), 2),
            ]:
                if table.rows:  # each test set has its own table, so that nobody reads a ranking across them
                    caption = f"Test set {section.number}\n\n" if section.number else ""
                    printed[f"{name}.md"].append(caption + markup.markdown(table, text_columns))
                    printed[f"{name}.tex"].append(caption + markup.latex(table, text_columns))
        yield from ((name, "\n".join(tables)) for name, tables in printed.items())

    def _out_of_fold(self) -> Iterator[tuple[str, Content]]:
        taken: dict[str, int] = defaultdict(int)
        for section in self.sections:
            for setting, run, table in section.contest.out_of_fold():
                seed = f"-seed{run.seed[:12]}" if run.seed else ""
                name = re.sub(r"[^\w.-]+", "_", setting.name.replace("=", "-")[:60] + seed)
                taken[name.casefold()] += 1
                count = taken[name.casefold()]
                yield f"out_of_fold/{name}{f'-{count}' if count > 1 else ''}.csv", Predictions(table).write
