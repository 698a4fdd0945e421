import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from skinlab.evaluation import Predictions, score_splits
from skinlab.evaluation.assessment import Assessment, headline_scores
from skinlab.evaluation.calibration import calibration_scores, fit_temperature, with_temperature
from skinlab.evaluation.scored import ScoredImages
from skinlab.evaluation.subgroups import MOST_LEVELS, subgroups
from skinlab.evaluation.thresholds import Aim
from tests.evaluation.made_up import CLASSES, guesses, lesions

MALIGNANT = frozenset(CLASSES[:2])
ROWS = pd.concat([lesions(80, split="val", seed=1), lesions(80)], ignore_index=True).assign(lesion=lambda t: t["group"])
TEST = ROWS[ROWS["split"] == "test"]


def assess(*runs, rows=TEST):
    return Assessment(ScoredImages(rows, CLASSES, MALIGNANT), [[run] for run in runs])


def test_scores_are_the_mean_over_seeds_whatever_the_row_order():
    runs = [guesses(ROWS, seed=seed) for seed in range(2)]
    found = assess(runs[0], Predictions(runs[1].table[::-1])).scores
    each = [score_splits(run, {}, MALIGNANT)["test"] for run in runs]
    for name, estimate in found.items():
        key = name.removeprefix("malignant_")
        expected = [scores[name] if key == name else scores["benign_malignant"][key] for scores in each]
        assert estimate.value == pytest.approx(np.mean(expected))
        assert estimate.low < estimate.value < estimate.high
        assert headline_scores(runs[0].part("test"), MALIGNANT)[name] == pytest.approx(expected[0])


@pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
def test_subgroups_score_as_their_own_rows_do():
    run = guesses(ROWS)
    assessment = assess(run)
    rows = assessment.by_subgroup(assessment.images.subgroups(["sex", "site", "absent"]))
    assert {row["subgroup"] for row in rows} == {"female", "male", "(missing)"}
    for row in rows:
        part = run.table[(ROWS["split"] == "test") & (ROWS["sex"] == row["subgroup"].replace("(missing)", ""))]
        truth, called = part["label"], part["predicted"]
        assert (row["images"], row["lesions"]) == (len(part), len(part) // 2)
        assert row["balanced_accuracy"].value == pytest.approx(sk.balanced_accuracy_score(truth, called))
        assert row["malignant_sensitivity"].value == pytest.approx(sk.recall_score(truth != "nevus", called != "nevus"))
        assert row["auroc_macro"] == pytest.approx(sk.roc_auc_score(truth, part.filter(like="p_"), multi_class="ovr"))


def test_the_quick_intervals_are_those_of_the_general_bootstrap():
    assessment = assess(guesses(ROWS), guesses(ROWS, seed=1))
    for name in "balanced_accuracy", "accuracy", "malignant_specificity":
        np.testing.assert_allclose(assessment.per_lesion()[0][name].resampled, assessment.scores[name].resampled, 1e-5)


@given(st.lists(st.floats(0, 100) | st.just(np.nan), min_size=1, max_size=80), st.sampled_from(["age", "size"]))
def test_every_image_falls_into_one_of_a_few_subgroups(values, name):
    column = pd.Series(values, name=name).round(3)
    for levels in subgroups(column), subgroups(column.astype(str)), subgroups("x" + column.astype(str)):
        assert len(levels) == len(values) and (levels.codes >= 0).all() and len(levels.categories) <= MOST_LEVELS + 1


def test_a_measurement_that_was_kept_as_text_falls_into_quartiles():
    found = subgroups(pd.Series([*(f"{size},5" for size in range(40)), "", "NA"], name="diameter"))
    assert found.value_counts().tolist() == [10, 10, 10, 10, 2]


def test_age_bands_start_at_their_first_year():
    found = subgroups(pd.Series([44.9, 45, 75, np.nan], name="age"))
    assert list(found) == ["under 45", "45 to 59", "75 and over", "(missing)"]


def test_a_lesion_is_scored_once_from_its_mean_probabilities():
    rows = TEST.iloc[30:].sample(frac=0.8, random_state=0)
    rows = rows.assign(group="one patient", lesion=rows["lesion"].mask(rows.index % 7 == 0, ""))
    run, keys = (
        guesses(rows.assign(group=rows["image_id"])),
        rows["lesion"].replace("", np.nan).fillna(rows["image_id"]),
    )
    by_lesion = run.table.groupby(keys.to_numpy())
    called = by_lesion.mean(numeric_only=True).idxmax(axis=1).str[2:]
    found = assess(run, rows=rows).per_lesion()[1]
    assert found["cases"] == keys.nunique()
    assert found["accuracy"].value == pytest.approx((called == by_lesion["label"].first()).mean())


def test_a_class_without_a_mistake_still_has_an_interval():
    perfect = assess(guesses(ROWS, skill=50))
    assert perfect.scores["balanced_accuracy"].low < perfect.scores["accuracy"].low < 1
    row = perfect.per_class()[0]
    exact = stats.binomtest(row["lesions"], row["lesions"]).proportion_ci()
    assert (row["sensitivity"].low, row["sensitivity"].high) == pytest.approx(exact)


@given(st.integers(0, 999), st.floats(0.01, 1), st.sampled_from([1, 6]))
def test_a_threshold_is_the_best_point_of_the_roc_curve_that_meets_the_aim(seed, level, decimals):
    generator = np.random.default_rng(seed)
    positive = np.arange(40) < 15
    probability, level = generator.beta(2 + positive, 3).round(decimals), round(level, 2)
    false_rate, true_rate, _ = sk.roc_curve(positive, probability, drop_intermediate=False)
    curve = {"sensitivity": true_rate, "specificity": 1 - false_rate}
    for fixed, other in ("sensitivity", "specificity"), ("specificity", "sensitivity"):
        called = probability >= Aim(fixed, level).threshold(positive, probability)
        reached = {"sensitivity": called[positive].mean(), "specificity": (~called[~positive]).mean()}
        assert reached[fixed] >= level - 1e-9
        assert reached[other] == pytest.approx(curve[other][curve[fixed] >= level - 1e-9].max())


def test_each_fold_is_judged_by_what_its_own_validation_part_gave():
    rows = [ROWS, ROWS.assign(image_id="b" + ROWS["image_id"], group="b" + ROWS["group"])]
    folds, tests = [guesses(rows[0], 1), guesses(rows[1], 3, seed=1)], [t[t["split"] == "test"] for t in rows]
    both = Assessment(ScoredImages(pd.concat(tests)[::-1], CLASSES, MALIGNANT), [folds])
    called = []
    for fold, test in zip(folds, tests, strict=True):
        val = fold.part("val")
        threshold = Aim("sensitivity", 0.9).threshold(val.indices("label") == 1, val.probabilities[:, 1])
        called += list(fold.table["p_melanoma"][test.index[test["label"] == "melanoma"]] >= threshold)
        own = both.temperatures[0, both.images.ids.isin(test["image_id"])]
        assert set(own) == {fit_temperature(val.indices("label"), val.probabilities)}
    assert both.operating_points([Aim("sensitivity", 0.9)])[1]["sensitivity"].value == pytest.approx(np.mean(called))


def test_nothing_is_fitted_without_a_separate_validation_split():
    run = guesses(ROWS)
    on_validation = Assessment(ScoredImages(ROWS[ROWS["split"] == "val"], CLASSES, MALIGNANT, "val"), [[run]])
    for assessment in assess(run.part("test")), on_validation:
        assert not assessment.operating_points() and len(assessment.calibration()) == 1


def test_calibration_against_other_libraries_and_a_known_temperature():
    import torch
    from torchmetrics.functional.classification import multiclass_calibration_error

    generator = np.random.default_rng(0)
    honest = generator.dirichlet([1, 1, 1], 20_000)
    labels, too_sure = generator.multinomial(1, honest).argmax(axis=1), with_temperature(honest, 1 / 2.5)
    assert fit_temperature(labels, too_sure) == pytest.approx(2.5, abs=0.1)
    found = calibration_scores(labels, too_sure)
    ece = multiclass_calibration_error(torch.tensor(too_sure), torch.tensor(labels), 3, n_bins=15)
    assert found["ece"] == pytest.approx(float(ece), abs=1e-4)
    assert found["brier"] == pytest.approx(sk.mean_squared_error(np.eye(3)[labels], too_sure) * 3)
    assert calibration_scores(labels, honest)["ece"] < 0.02 < found["ece"]
