"""What a reader of a comparison must know before making a claim."""

import re
import shlex
from collections.abc import Iterator, Sequence

from skinlab.errors import some
from skinlab.evaluation.comparison import Contest
from skinlab.evaluation.entries import Entry

_FOLDS = 5
_KEPT_FOR_FOLDS = "split.duplicates", "split.train_share", "split.within", "split.seed"
_KEPT_APART = {
    "code": "The training code differs, so runs with another code are not pooled. Your own classes count as code.",
    "data": "The images, labels or metadata differ, so runs with other data are not pooled.",
    "variant": "Some runs have the same options, but another split or weights file. Each variant has its own row.",
}


def between(contests: Sequence[Contest]) -> Iterator[str]:
    for number, contest in enumerate(contests[1:], 2):
        yield f"Test set {number} is neither pooled nor paired with test set 1: {contest.unlike(contests[0])}."
    yield from (text for key, text in _KEPT_APART.items() if any(key in each.baseline.shown for each in contests))


def within(contest: Contest) -> Iterator[str]:
    settings, rows = contest.settings, contest.images.rows
    if contest.images.split == "val":
        yield "There is no test split, so these are validation scores, and optimistic."
    if unranked := [each.name for each in settings if each.over_runs("val", contest.question.score).isna().any()]:
        yield f"Without a validation score, these are not ranked: {some(unranked, separator='; ')}."
    validations = {
        frozenset(entry.truth["val"] for entry in each.entries) for each in settings if each.name not in unranked
    }
    if len(validations) > 1:
        yield "The settings were validated on different images, so their ranking is rough."
    if rows["group"].is_unique and all(each.first.cohort.grouped_by == "image" for each in settings):
        yield (
            "No two scored images are known to share a lesion or patient, so the intervals take them as independent. "
            "If they are not, pass --table with their lesion_id or patient_id."
        )
    cohorts = dict.fromkeys(entry.cohort for each in settings for entry in each.entries)
    split = contest.images.split
    if leaked := max(each.part(split)["group"].isin(each.part("train")["group"]).mean() for each in cohorts):
        yield f"The split leaks: {leaked:.0%} of the scored images share a group with training, which flatters them."
    yield from dict.fromkeys(
        note for each in cohorts for note in each.notes if "synthetic" in note or "optimistic" in note
    )
    best = settings[0]
    folds, planned = len(best.repeats[0]), int(best.first.options.get("split.folds", 0))
    is_partial = best.first.options.get("split") == "kfold" and folds < planned
    if is_partial:
        yield f"Only {folds} of {planned} folds are finished, so not every image is scored."
    if best.first.is_evaluation:  # the model is given, so training again is no answer
        if absent := [name for name, support in contest.images.class_support.items() if not support["images"]]:
            yield f"The evaluated images lack these classes, so the macro averages leave them out: {some(absent, 12)}."
        if too_few := contest.images.too_few(at_least=1):
            yield f"{too_few} Evaluate on more images."
    elif too_few := contest.images.too_few():
        if contest.is_out_of_fold and not is_partial:
            yield f"{too_few} The folds are pooled already, so only more data helps."
        else:
            command = _kfold_command(best.first, planned if is_partial else _FOLDS)
            yield f"{too_few} Cross-validation scores every lesion: {command}"


def _kfold_command(entry: Entry, folds: int) -> str:
    typed = ["data=local", "data.root=FOLDER"] if "file" in entry.options else entry.overrides
    typed = [re.sub(r"='([\w./-]+)'$", r"=\1", text) for text in typed]  # quotes that Hydra does not need
    keys = [text.partition("=")[0].lstrip("+~") for text in typed]
    kept = [
        text
        for text, key in zip(typed, keys, strict=True)
        if key.partition(".")[0] != "split" or key in _KEPT_FOR_FOLDS
    ]
    split = ["split=kfold"] if folds == _FOLDS else ["split=kfold", f"split.folds={folds}"]
    split.append(f"split.fold={','.join(map(str, range(folds)))}")
    own_configs = ["--config-dir", entry.config_dir] if entry.config_dir else []
    return shlex.join(["skinlab", "train", "-m", *own_configs, *kept, *split])
