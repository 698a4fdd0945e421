"""Settings side by side. Only those that were scored on the same images, with the same classes, meet."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from skinlab.data.cohort import METADATA, SPLITS
from skinlab.data.vocabulary import plain
from skinlab.errors import UserError, some
from skinlab.evaluation import paired
from skinlab.evaluation.assessment import Assessment, Row
from skinlab.evaluation.entries import Entry, Setting, settings_by_test_set
from skinlab.evaluation.outside import described
from skinlab.evaluation.scored import ScoredImages
from skinlab.evaluation.thresholds import AIMS, Aim


@dataclass(frozen=True)
class Question:
    score: str = "balanced_accuracy"
    """Ranks the settings, on validation."""
    baseline: str | None = None
    by: Sequence[str] = ()
    """Columns for subgroups, besides age, sex and site."""
    aims: Sequence[Aim] = AIMS


class Contest:
    """The settings that share their scored images, best on validation first."""

    def __init__(self, settings: Sequence[Setting], question: Question) -> None:
        self.question = question
        self.validation = {each: each.over_runs("val", question.score).mean(skipna=False) for each in settings}
        self.settings = sorted(settings, key=lambda each: np.nan_to_num(-self.validation[each], nan=np.inf))
        named = [each for each in settings if question.baseline and _is_named(each, question.baseline)]
        if len(named) > 1:
            raise UserError(f"--baseline fits {len(named)} settings. Name one, in quotes: {_listed(named)}.")
        self.baseline, self.baseline_was_named = (named or self.settings)[0], bool(named)
        self.images = _scored_images(settings)
        self.assessed = {
            each: Assessment(self.images, [[entry.predictions for entry in folds] for folds in each.repeats])
            for each in self.settings
        }

    @cached_property
    def largest(self) -> Entry:
        """The entry that knows most of the cohort."""
        return max((entry for each in self.settings for entry in each.entries), key=lambda e: len(e.cohort.table))

    @property
    def is_out_of_fold(self) -> bool:
        return any(len(folds) > 1 for each in self.settings for folds in each.repeats)

    def tables(self) -> dict[str, list[Row]]:
        by = {plain(name) for name in self.question.by}
        columns = self.images.subgroups([*METADATA, *(n for n in self.images.rows if plain(n) in by - set(METADATA))])
        tables: dict[str, list[Row]] = defaultdict(list)
        for setting, assessment in self.assessed.items():
            for name, rows in {
                "results": [self._result(setting)],
                "runs": [_run(entry) for entry in setting.entries],
                "per_class": assessment.per_class(),
                "per_lesion": assessment.per_lesion(),
                "subgroups": assessment.by_subgroup(columns),
                "calibration": assessment.calibration(),
                "operating_points": assessment.operating_points(self.question.aims),
            }.items():
                tables[name] += [{"setting": setting.name} | row for row in rows]
        return tables | {
            "differences": paired.differences(self.assessed, self.baseline),
            "mcnemar": paired.mcnemar_tests(self.assessed, self.baseline),
            "delong": paired.delong_tests(self.assessed, self.baseline),
            "cohort": self._cohort(columns),
        }

    def _result(self, setting: Setting) -> Row:
        score, validation = self.question.score, self.validation[setting]
        row: Row = {
            "rank": None if np.isnan(validation) else 1 + sum(bool(v > validation) for v in self.validation.values()),
            **setting.shown,
            "runs": len(setting.entries),
            "seeds": len({entry.seed for entry in setting.entries}),
            "folds": len({entry.fold for entry in setting.entries}),
            f"val_{score}": validation,
            f"val_{score}_sd": setting.over_runs("val", score).std(),
        }
        for name, estimate in self.assessed[setting].scores.items():
            row |= {name: estimate, f"{name}_sd": setting.over_runs(self.images.split, name).std()}
        return row

    def _cohort(self, columns: Iterable[str]) -> list[Row]:
        """Counts of images. Out of fold, an image has no one split, so only the scored ones are counted."""
        table = self.images.rows if self.is_out_of_fold else self.largest.cohort.table.drop_duplicates("image_id")
        everything = ScoredImages(table, self.images.classes)
        splits = [] if self.is_out_of_fold else [split for split in SPLITS if (table["split"] == split).any()]
        parts = {split: (table["split"] == split).to_numpy() for split in splits} | {"total": np.ones(len(table), bool)}
        rows: list[Row] = [
            {"column": "all", "value": unit} | {name: everything.support(part)[unit] for name, part in parts.items()}
            for unit in ("images", "lesions")
        ]
        for column, levels in {"class": pd.Categorical(table["label"]), **everything.subgroups(columns)}.items():
            rows += [
                {"column": column, "value": level}
                | {name: int((levels[part] == level).sum()) for name, part in parts.items()}
                for level in levels.categories
            ]
        return rows

    def unlike(self, other: "Contest") -> str:
        """What keeps the two apart."""
        ours, theirs = self.images, other.images
        labels = ours.rows.merge(theirs.rows, on="image_id")[["label_x", "label_y"]]
        relabelled = (labels["label_x"] != labels["label_y"]).sum()
        reasons = []
        if ours.split != theirs.split:
            reasons.append("only one of the two has a test split")
        if not len(labels) == len(ours.rows) == len(theirs.rows):
            reasons.append(
                f"the images differ ({len(ours.rows):,} against {len(theirs.rows):,}, with {len(labels):,} shared)"
            )
        if ours.classes != theirs.classes:
            reasons.append(f"the classes differ (only one has {some(sorted({*ours.classes} ^ {*theirs.classes}), 12)})")
        elif ours.malignant != theirs.malignant:
            reasons.append(f"only one counts {some(sorted(ours.malignant ^ theirs.malignant))} as malignant")
        if relabelled:
            reasons.append(f"{relabelled:,} shared image(s) have different labels")
        return ", and ".join(reasons)

    def out_of_fold(self) -> Iterator[tuple[Setting, Entry, pd.DataFrame]]:
        """Each pooled repeat's first run, and its predictions with each image's fold and group."""
        ids = self.images.rows.filter(["group", "patient", "lesion"])
        ids = ids.loc[:, ids.ne("").any()]
        for setting, assessment in self.assessed.items():
            for folds, pooled in zip(setting.repeats, assessment.pooled, strict=True):
                if len(folds) > 1:
                    table = pooled.table.set_axis(ids.index)
                    fold = np.take([entry.fold for entry in folds], table["part"])
                    yield setting, folds[0], table.drop(columns="part").assign(fold=fold).join(ids)


def contests_of(entries: Sequence[Entry], question: Question) -> list[Contest]:
    """The one with the most images comes first."""
    contests = [Contest(settings, question) for settings in settings_by_test_set(entries)]
    if question.baseline and not any(contest.baseline_was_named for contest in contests):
        settings = [setting for contest in contests for setting in contest.settings]
        raise UserError(
            f"--baseline {question.baseline} fits no setting. Name a run, a file or one of: {_listed(settings)}."
        )
    columns = {plain(name): name for contest in contests for name in contest.images.rows if name != "where"}
    if absent := [name for name in question.by if plain(name) not in columns]:
        raise UserError(
            f"--by {absent[0]}: there is no such column. Choose from {some(columns.values(), 30)}, "
            "or pass --table with a table that has image_id and that column."
        )
    if not any(question.score in entry.scores[entry.split] for entry in entries):
        raise UserError(
            f"--score {question.score} needs benign and malignant classes. Name the latter with --malignant."
        )
    return contests


def _listed(settings: Sequence[Setting]) -> str:
    return some(dict.fromkeys(repr(setting.name) for setting in settings), 12)


def _is_named(setting: Setting, text: str) -> bool:
    """By its name, by one of its runs or files, or by some of its options."""
    words = {
        word for key, value in {**setting.first.options, **setting.shown}.items() for word in (value, f"{key}={value}")
    }
    paths = [entry.path.resolve() for entry in setting.entries]
    is_its_path = any(text in (path.name, path.stem) or Path(text).expanduser().resolve() == path for path in paths)
    return text == setting.name or is_its_path or set(text.split()) <= words


def _scored_images(settings: Sequence[Setting]) -> ScoredImages:
    """With the coarsest groups that any of the settings knows, and the columns of all."""
    sources = {tuple(entry.cohort for entry in each.repeats[0]): each.repeats[0] for each in settings}
    tables = [pd.concat([entry.scored_rows for entry in folds], ignore_index=True) for folds in sources.values()]
    tables.sort(key=lambda table: table["group"].nunique())
    rows = tables[0].sort_values("image_id", ignore_index=True)
    for table in tables[1:]:
        rows = described(rows, table.set_index("image_id"))
    split, classes, malignant = settings[0].first.task
    return ScoredImages(rows, list(classes), malignant, split)


def _run(entry: Entry) -> Row:
    scores = {f"{split}_{name}": value for split, each in entry.scores.items() for name, value in each.items()}
    return {"run": entry.path.name, "seed": entry.seed, "split_seed": entry.split_seed, "fold": entry.fold, **scores}
