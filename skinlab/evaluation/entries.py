"""Decides which runs are repeats or folds of one setting, and which options tell the settings apart."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from skinlab.data import Cohort
from skinlab.evaluation.assessment import headline_scores
from skinlab.evaluation.predictions import Predictions

Options = Mapping[str, str]
Truth = frozenset[tuple[str, str]]
"""Image ids, with their labels."""
# What skinlab derives from other options. It is shown only if it was typed, or if nothing else differs.
_DERIVED = "optimizer.lr", "cache_size", "backbone.", "fusion.members.", "fusion.optimizers."


def truth_of(rows: pd.DataFrame) -> Truth:
    return frozenset(zip(rows["image_id"].tolist(), rows["label"].tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Entry:
    """A finished run, or one seed and fold of a predictions file."""

    path: Path
    label: str
    """What to call it when no option sets it apart."""
    predictions: Predictions
    cohort: Cohort
    options: Options = field(default_factory=dict)
    """All that can change a result, other than seeds and folds. A group's own key holds its choice."""
    typed: frozenset[str] = frozenset()
    overrides: tuple[str, ...] = ()
    seed: str = ""
    split_seed: str = ""
    fold: str = ""
    config_dir: str = ""
    is_evaluation: bool = False
    """Whether `skinlab evaluate` wrote it."""

    @cached_property
    def split(self) -> str:
        """The one that is scored."""
        return "test" if (self.predictions.table["split"] == "test").any() else "val"

    @cached_property
    def truth(self) -> dict[str, Truth]:
        return {split: truth_of(self.predictions.part(split).table) for split in ("val", "test")}

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        parts = {split: self.predictions.part(split) for split in ("val", "test")}
        return {split: headline_scores(part, self.cohort.malignant) if part else {} for split, part in parts.items()}

    @property
    def scored_rows(self) -> pd.DataFrame:
        return self.cohort.part(self.split)

    @property
    def task(self) -> tuple:
        return self.split, tuple(self.predictions.classes), self.cohort.malignant & set(self.predictions.classes)


@dataclass(frozen=True, eq=False)
class Setting:
    repeats: list[list[Entry]]
    """For each seed, its folds. All repeats score the same images."""
    shown: Options
    """The options that differ between the settings of its test set."""

    @property
    def entries(self) -> list[Entry]:
        return [entry for folds in self.repeats for entry in folds]

    @property
    def first(self) -> Entry:
        return self.repeats[0][0]

    @property
    def name(self) -> str:
        named = (value if key == "file" else f"{key}={value}" for key, value in self.shown.items() if value)
        return " ".join(named) or self.first.label

    def over_runs(self, split: str, score: str) -> pd.Series:
        return pd.Series([entry.scores[split].get(score) for entry in self.entries], dtype=float)


def _scored_truth(folds: Sequence[Entry]) -> Truth:
    return frozenset().union(*(entry.truth[entry.split] for entry in folds))


def _repeats(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Folds that score different images are pooled. Folds that share one test split are repeats."""
    pools: dict[tuple, list[tuple[list[Entry], set[str]]]] = defaultdict(list)
    for entry in entries:
        ids = {image_id for image_id, _ in entry.truth[entry.split]}
        siblings = pools[frozenset(entry.options.items()), entry.task, entry.seed, entry.split_seed]
        pool = next((pool for pool in siblings if entry.fold and pool[1].isdisjoint(ids)), None)
        if pool is None:
            siblings.append(pool := ([], set()))
        pool[0].append(entry)
        pool[1].update(ids)
    return [sorted(folds, key=lambda entry: _in_order(entry.fold)) for each in pools.values() for folds, _ in each]


def _in_order(number: str) -> tuple[int, str]:
    return len(number), number


def settings_by_test_set(entries: Sequence[Entry]) -> list[list[Setting]]:
    """The test set with the most images comes first. Its settings are in the order given."""
    alike: dict[tuple, dict[frozenset, list[list[Entry]]]] = defaultdict(lambda: defaultdict(list))
    for folds in _repeats(entries):
        alike[_scored_truth(folds), folds[0].task][frozenset(folds[0].options.items())].append(folds)
    largest_first = sorted(alike, key=lambda key: (len(key[0]), len(alike[key])), reverse=True)
    return [_settings(alike[key].values()) for key in largest_first]


def _settings(alike: Iterable[list[list[Entry]]]) -> list[Setting]:
    bundles = [sorted(repeats, key=lambda folds: _in_order(folds[0].seed)) for repeats in alike]
    typed = {key for repeats in bundles for folds in repeats for entry in folds for key in entry.typed}
    options = [_options_of([entry for folds in repeats for entry in folds]) for repeats in bundles]
    keys = _differing([each for each in options if "file" not in each], typed)
    if any("file" in each for each in options):
        keys.append("file")
    shown = [
        {key: each.get(key, "") if key == "file" or "file" not in each else "" for key in keys} for each in options
    ]
    if len({tuple(each.values()) for each in shown}) < len(shown):  # no option tells them apart
        shown = [each | {"row": str(number)} for number, each in enumerate(shown, 1)]
    return [Setting(repeats, each) for repeats, each in zip(bundles, shown, strict=True)]


def _options_of(entries: Sequence[Entry]) -> Options:
    seeds, folds = {entry.split_seed for entry in entries}, {entry.fold for entry in entries}
    listed = {"split.seed": seeds, "split.fold": folds}
    return {**entries[0].options, **{key: ",".join(sorted(values, key=_in_order)) for key, values in listed.items()}}


def _differing(settings: Sequence[Options], typed: Collection[str]) -> list[str]:
    """`loss.gamma` counts only where it differs between settings with the same `loss`."""

    def varies(key: str, given: Sequence[str]) -> bool:
        """Whether it differs between two settings that agree in the `given` keys."""
        combinations = {(tuple(map(each.get, given)), each.get(key)) for each in settings}
        return len(combinations) > len({context for context, _ in combinations})

    keys = sorted({key for each in settings for key in each})
    derived = [key for key in keys if key.startswith(_DERIVED) and key not in typed]
    chosen = [key for key in keys if key not in derived]
    shown = [key for key in chosen if "." not in key and len({each[key] for each in settings if key in each}) > 1]
    shown += [key for key in chosen if "." in key and varies(key, [key.partition(".")[0]])]
    for key in derived:
        if varies(key, shown):
            shown.append(key)
    return sorted(shown)
