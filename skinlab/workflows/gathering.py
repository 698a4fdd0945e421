"""Finds and reads what `skinlab compare` was given."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from skinlab.data import Cohort
from skinlab.data.cohort import METADATA
from skinlab.data.groups import find_groups
from skinlab.errors import Problems, UserError, some
from skinlab.evaluation.entries import Entry, truth_of
from skinlab.evaluation.outside import OutsideReader, described, read_descriptions
from skinlab.files import digest
from skinlab.runs import Run
from skinlab.runs.options import flat_options, typed_overrides

_DEEPEST = 4
_PREDICTIONS = "predictions.csv"


def gather(paths: Sequence[Path], table: Path | None, malignant: Sequence[str]) -> tuple[list[Entry], list[str]]:
    """The entries, and notes on what was left out."""
    found = list({each.resolve(): None for path in paths for each in _named(path.expanduser())})
    runs, files = [Run(path) for path in found if path.is_dir()], [path for path in found if not path.is_dir()]
    unfinished = [run.folder.name for run in runs if not run.finished]
    if len(unfinished) == len(found):
        raise UserError(f"No run is finished yet: {some(unfinished)}. Repeat the training command to finish them.")
    descriptions = read_descriptions(table.expanduser()) if table else None
    problems, reader, entries = Problems(), _RunReader(descriptions), []
    for run in runs:
        with problems.collecting():
            entries += reader.entries(run) if run.finished else []
    outside = OutsideReader(list(reader.cohorts.values()), descriptions)
    for file, name in zip(files, _short_names(files), strict=True):
        with problems.collecting():
            entries += outside.entries(file, name)
    problems.raise_if_any()
    if descriptions is not None and not any(e.cohort.table["image_id"].isin(descriptions.index).any() for e in entries):
        raise UserError(
            f"{table} describes none of the images. Its ids must be like {entries[0].cohort.table['image_id'].iloc[0]}."
        )
    entries.sort(key=lambda entry: found.index(entry.path))
    notes = [f"{len(unfinished)} unfinished run(s) are left out: {some(unfinished)}."] if unfinished else []
    return _with_malignant(entries, malignant) if malignant else entries, notes


def _is_run(folder: Path) -> bool:
    """Other programs write a config.yaml too."""
    config = folder / "config.yaml"
    return config.is_file() and ((folder / "history.csv").exists() or b"\nidentity:" in config.read_bytes())


def _named(path: Path) -> list[Path]:
    if not path.exists():
        raise UserError(f"{path} does not exist. Name a run's folder, a folder of runs or a predictions file.")
    if not path.is_dir():
        return [path.parent if path.name == _PREDICTIONS and _is_run(path.parent) else path]
    if found := list(_inside(path, _DEEPEST)):
        return found
    raise UserError(f"{path} holds no run and no {_PREDICTIONS}. Name training's output_dir, or each predictions file.")


def _inside(folder: Path, depth: int) -> Iterator[Path]:
    """A run is not searched, so an ensemble's members are not found a second time."""
    if _is_run(folder):
        yield folder
        return
    if (folder / _PREDICTIONS).is_file():
        yield folder / _PREDICTIONS
    with os.scandir(folder) as listing:
        inner = sorted(item.path for item in listing if depth and item.is_dir() and not item.name.startswith("."))
    for path in inner:
        yield from _inside(Path(path), depth - 1)


def _short_names(files: Sequence[Path]) -> list[str]:
    names = [file.parent.name if file.name == _PREDICTIONS else file.stem for file in files]
    counts, shared = Counter(names), os.path.commonpath([file.parent for file in files]) if files else ""
    return [
        name if counts[name] == 1 else file.relative_to(shared).as_posix()
        for name, file in zip(names, files, strict=True)
    ]


def _with_malignant(entries: list[Entry], malignant: Sequence[str]) -> list[Entry]:
    classes = sorted({name for entry in entries for name in entry.predictions.classes})
    if unknown := [name for name in malignant if name not in classes]:
        raise UserError(f"--malignant {unknown[0]}: there is no such class. Choose from: {some(classes, 30)}.")
    cohorts = {
        cohort: replace(cohort, malignant=frozenset(malignant)) for cohort in {entry.cohort for entry in entries}
    }
    return [replace(entry, cohort=cohorts[entry.cohort]) for entry in entries]


def _with_descriptions(cohort: Cohort, descriptions: pd.DataFrame) -> Cohort:
    """Patient and lesion ids that the run did not know join its groups."""
    table = described(cohort.table, descriptions)
    if {"patient", "lesion"} & (set(table) - set(cohort.table)):
        table["group"] = find_groups(
            table.reindex(columns=["image_id", "patient", "lesion"], fill_value=""), table["group"]
        )[0]
    return replace(cohort, table=table)


class _RunReader:
    """Reads each distinct cohort once, and adds to a run's options what its config cannot show."""

    def __init__(self, descriptions: pd.DataFrame | None) -> None:
        self.cohorts: dict[str, Cohort] = {}
        self._descriptions = descriptions
        self._data_names: dict[Cohort, str] = {}
        self._versions: list[tuple[str, set[str], pd.Series]] = []
        self._variants: dict[tuple, list[str]] = defaultdict(list)
        self._seen: set[str] = set()

    def entries(self, run: Run) -> list[Entry]:
        """Nothing for a copy of a run that was read before."""
        config, predictions = run.config, run.predictions
        identity, split = config["identity"], config["split"]
        fingerprint = digest([identity, config["seed"], digest((run.folder / _PREDICTIONS).read_bytes())])
        if fingerprint in self._seen:
            return []
        self._seen.add(fingerprint)
        cohort = self._cohort(run)
        seed, split_seed, fold = (
            "" if each is None else str(each) for each in (config["seed"], split.get("seed"), split.get("fold"))
        )
        options = flat_options(config) | {"data": self._data_names[cohort], "code": identity["code"][:7]}
        slot = frozenset(options.items()), split_seed, fold
        variants = (
            self._variant(slot, identity["cohort"]),
            self._variant((slot, identity["cohort"], seed), identity["config"]),
        )
        options["variant"] = str(variants[0]) + (f".{variants[1]}" if variants[1] > 1 else "")
        label = "-".join(options[group] for group in ("backbone", "fusion", "loss") if group in options)
        typed, overrides = frozenset(typed_overrides(config)), tuple(config["overrides"])
        origin = {"config_dir": config.get("config_dir", ""), "is_evaluation": "evaluated" in config}
        entry = Entry(
            run.folder, label, predictions, cohort, options, typed, overrides, seed, split_seed, fold, **origin
        )
        _check(entry)
        return [entry]

    def _variant(self, slot: tuple, content: str) -> int:
        """Counts the contents that turn up where the options would let one expect a single one."""
        if content not in self._variants[slot]:
            self._variants[slot].append(content)
        return self._variants[slot].index(content) + 1

    def _cohort(self, run: Run) -> Cohort:
        file = run.folder / "cohort.csv"
        key = digest([digest(file.read_bytes()) if file.exists() else "", run.config["malignant"], run.config["notes"]])
        if key not in self.cohorts:
            cohort = run.cohort
            name = self._data_name(cohort)
            if self._descriptions is not None:
                cohort = _with_descriptions(cohort, self._descriptions)
            self.cohorts[key], self._data_names[cohort] = cohort, name
        return self.cohorts[key]

    def _data_name(self, cohort: Cohort) -> str:
        """The same for cohorts that were read from the same images and labels, however they were then split."""
        table = cohort.table.set_index("image_id").filter(["label", "content", *METADATA])
        ids, rows = {*table.index.tolist(), *cohort.dropped["image_id"].tolist()}, pd.util.hash_pandas_object(table)
        for name, known_ids, known_rows in self._versions:
            if ids == known_ids and np.array_equal(*rows.align(known_rows, join="inner")):
                return name
        taken = any(name == cohort.name for name, _, _ in self._versions)
        self._versions.append((f"{cohort.name} ({len(self._versions) + 1})" if taken else cohort.name, ids, rows))
        return self._versions[-1][0]


def _check(entry: Entry) -> None:
    table = entry.predictions.table
    is_whole = {"image_id", "split", "label", "predicted"} <= set(table) and table.notna().all(axis=None)
    if not (is_whole and table["image_id"].is_unique and entry.truth[entry.split] == truth_of(entry.scored_rows)):
        raise UserError(
            f"{entry.path} is damaged: {_PREDICTIONS} does not fit cohort.csv. Copy the whole folder again, "
            "or compare a copy of that file under another name."
        )
