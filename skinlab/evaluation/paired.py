"""Each setting against the baseline, on the same images."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from numpy.typing import NDArray

from skinlab.evaluation.assessment import Assessment, Row
from skinlab.evaluation.entries import Setting
from skinlab.evaluation.significance import delong, holm, mcnemar

Assessed = Mapping[Setting, Assessment]


class _Model(NamedTuple):
    """One repeat of a setting, with a row for each case."""

    labels: NDArray
    is_right: NDArray
    probabilities: NDArray

    @classmethod
    def of(cls, assessment: Assessment, repeat: int) -> Self:
        labels = assessment.images.labels
        return cls(labels, assessment.predicted[repeat] == labels, assessment.probabilities[repeat])


def _with_holm(rows: list[Row], p_value: str, family: Sequence[str]) -> list[Row]:
    """Rows that agree in the `family` columns are corrected together."""
    families = defaultdict(list)
    for row in rows:
        families[tuple(row[key] for key in family)].append(row)
    for members in families.values():
        for row, adjusted in zip(members, holm([row[p_value] for row in members]), strict=True):
            row[f"{p_value}_holm"] = adjusted
    return rows


def differences(assessed: Assessed, baseline: Setting) -> list[Row]:
    rows = [
        {"setting": setting.name, "baseline": baseline.name, "score": name, "difference": gap, "p": gap.p_value}
        for name, theirs in assessed[baseline].scores.items()
        for setting, assessment in assessed.items()
        if setting is not baseline
        for gap in [assessment.scores[name] - theirs]
    ]
    return _with_holm(rows, "p", ["score"])


def _pairs(assessed: Assessed, baseline: Setting) -> Iterator[tuple[Row, _Model, _Model]]:
    """These tests take two models, so each repeat meets the baseline's with the same seed, or else its first."""

    def names(setting: Setting) -> list[str]:
        firsts = [folds[0] for folds in setting.repeats]
        if len({entry.seed for entry in firsts}) == len(firsts):
            return [entry.seed for entry in firsts]
        return [f"{entry.seed} (split seed {entry.split_seed}, fold {entry.fold or '-'})" for entry in firsts]

    theirs = names(baseline)
    per_lesion = {setting: each.of_lesions for setting, each in assessed.items() if each.of_lesions}
    for unit, assessments in ("lesion", per_lesion), ("image", assessed):
        for setting, assessment in assessments.items():
            if setting is baseline:
                continue
            for repeat, seed in enumerate(names(setting)):
                match = theirs.index(seed) if seed in theirs else 0
                about = {"setting": setting.name, "baseline": baseline.name, "unit": unit}
                about |= {"seed": seed, "baseline_seed": theirs[match]}
                yield about, _Model.of(assessment, repeat), _Model.of(assessments[baseline], match)


def mcnemar_tests(assessed: Assessed, baseline: Setting) -> list[Row]:
    pairs = _pairs(assessed, baseline)
    rows = [about | mcnemar(ours.is_right, theirs.is_right)._asdict() for about, ours, theirs in pairs]
    return _with_holm(_with_holm(rows, "p_exact", ["unit"]), "p_chi_square", ["unit"])


def delong_tests(assessed: Assessed, baseline: Setting) -> list[Row]:
    rows = []
    for about, ours, theirs in _pairs(assessed, baseline):
        for target, marks in assessed[baseline].images.targets.items():
            pair = ours.probabilities[:, marks].sum(axis=1), theirs.probabilities[:, marks].sum(axis=1)
            difference, error, p_value = delong(marks[ours.labels], *pair)
            rows.append(
                about | {"target": target, "auroc_difference": difference, "standard_error": error, "p": p_value}
            )
    return _with_holm(rows, "p", ["unit"])
