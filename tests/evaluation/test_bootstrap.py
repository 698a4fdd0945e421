import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from skinlab.evaluation import Predictions, bootstrap, confusion_scores, score
from skinlab.evaluation.bootstrap import Bootstrap
from tests.evaluation.made_up import CLASSES, guesses, lesions

NAMES = [*confusion_scores(np.eye(2)), "loss", "auroc_macro", "auroc_micro"]


def difference(sampler, runs, baseline, name):
    return sampler.scores(runs, [name])[name] - sampler.scores(baseline, [name])[name]


@settings(max_examples=10)
@given(st.integers(2, 20), st.integers(0, 99), st.sampled_from([0, 12]))
def test_each_resample_scores_as_a_table_of_repeated_groups_would(count, seed, decimals):
    rows = lesions(count, seed=seed).sample(frac=0.8, random_state=seed)
    run = guesses(rows, seed=seed, decimals=decimals)
    found = Bootstrap(rows, resamples=2, seed=seed).scores(run, [*NAMES, "ppv:melanoma", "auroc:nevus"])

    groups, generator = np.unique(rows["group"]), np.random.default_rng(seed)
    draws = [groups, *(generator.choice(groups, len(groups)) for _ in range(2))]
    for position, drawn in enumerate(draws):
        scores = score(Predictions(pd.concat([run.table[rows["group"].to_numpy() == name] for name in drawn])), {})
        scores["ppv:melanoma"] = scores["per_class"]["melanoma"]["ppv"]
        scores["auroc:nevus"] = scores["per_class"]["nevus"]["auroc"]
        for name, estimate in found.items():
            expected = np.nan if scores[name] is None else scores[name]
            assert [estimate.value, *estimate.resampled][position] == pytest.approx(expected, 1e-5, nan_ok=True), name


def test_row_order_and_block_size_change_nothing(monkeypatch):
    rows = lesions()
    run = guesses(rows)
    first = Bootstrap(rows, 50).scores(run, NAMES)
    monkeypatch.setattr(bootstrap, "_WEIGHTS_AT_ONCE", 1000)
    second = Bootstrap(rows[::-1], 50).scores(Predictions(run.table.sample(frac=1, random_state=0)), NAMES)
    for name in NAMES:
        np.testing.assert_allclose(first[name].resampled, second[name].resampled, rtol=1e-5)


def test_the_interval_is_that_of_scipy():
    rows = lesions(300)
    run = guesses(rows)
    per_group = (run.table["label"] == run.table["predicted"]).groupby(rows["group"]).mean()
    expected = stats.bootstrap([per_group], np.mean, method="percentile", n_resamples=4000, random_state=0)
    found = Bootstrap(rows, 4000).scores(run, ["accuracy"])["accuracy"]
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.005)


def test_a_difference_is_paired_and_seeds_are_averaged():
    rows = lesions()
    good, poor, sampler = guesses(rows, 2), guesses(rows, 0.5), Bootstrap(rows)
    same = difference(sampler, good, good, "mcc")
    assert (same.value, same.p_value) == (0, 1) and same.low == -same.high < -0.05
    whole, half = (difference(sampler, runs, poor, "mcc") for runs in (good, [good, poor]))
    assert whole.low > 0 and whole.p_value < 0.01
    assert (half.value, half.low, half.high) == pytest.approx((whole.value / 2, whole.low / 2, whole.high / 2))


def test_a_single_patient_is_no_evidence_of_a_difference():
    rows = lesions()
    sampler = Bootstrap(rows.assign(group="one patient"))
    gap = difference(sampler, guesses(rows, 2), guesses(rows, 0.5), "accuracy")
    assert gap.value > 0 and np.isnan(gap.p_value)


@settings(max_examples=15)
@given(st.integers(1, 30), st.integers(0, 99), st.sampled_from([0, 1, 50]))
def test_no_score_or_difference_has_an_interval_without_width(count, seed, skill):
    rows = lesions(count, seed=seed)
    names = [*NAMES, *(f"{rate}:melanoma" for rate in ("sensitivity", "specificity", "ppv", "npv", "f1", "auroc"))]
    found = Bootstrap(rows, 100).scores([guesses(rows, skill, seed), guesses(rows, 50)], names)
    for name, score_found in found.items():
        for each in score_found, score_found - score_found:
            assert np.isnan(each.value) or each.high - each.low > (0 if name == "loss" else 0.01), name


def test_a_single_melanoma_on_which_seeds_disagree_proves_nothing():
    rows = lesions(classes=["basal_cell_carcinoma", "nevus"])
    rows.loc[:1, "label"] = "melanoma"
    right, wrong, sampler = guesses(rows, 50), guesses(rows, -50), Bootstrap(rows)
    for each in sampler.scores([right, wrong], ["sensitivity:melanoma", "auroc:melanoma"]).values():
        assert each.low < 0.05 and each.high > 0.95
    gap = difference(sampler, right, guesses(rows, 1), "auroc:melanoma")
    assert gap.low < -0.9 and np.isnan(gap.p_value)


def test_each_tiny_class_widens_a_mean_over_classes():
    rows = lesions(classes=["nevus"])
    rows.loc[:1, "label"], rows.loc[2:3, "label"] = CLASSES[:2]
    found = Bootstrap(rows).scores(guesses(rows, 50), ["balanced_accuracy"])["balanced_accuracy"]
    assert found.low == pytest.approx((1 + 2 * stats.binomtest(1, 1).proportion_ci().low) / 3)


def test_unknown_images_are_refused():
    with pytest.raises(ValueError, match="lack"):
        Bootstrap(lesions(5)).scores(guesses(lesions(6)), ["mcc"])


@pytest.mark.slow
def test_intervals_cover_the_truth_and_those_over_images_do_not():
    names, trials = ["balanced_accuracy", "auroc_macro"], 400
    truth = score(guesses(lesions(200_000, 1)), {})
    covered = []
    for seed in range(trials):
        rows = lesions(150, 3, CLASSES, seed)
        run, twin, sampler = guesses(rows, seed=trials + seed), guesses(rows, seed=2 * trials + seed), Bootstrap(rows)
        found, gap = sampler.scores(run, names), difference(sampler, run, twin, names[0])
        naive = Bootstrap(rows.assign(group=rows["image_id"])).scores(run, names[:1])
        inside = [each.low <= truth[name] <= each.high for name, each in [*found.items(), *naive.items()]]
        covered.append([gap.low <= 0 <= gap.high, gap.p_value > 0.05, *inside])
    *over_groups, over_images = np.mean(covered, axis=0)
    print(over_groups, over_images)
    assert over_groups == pytest.approx([0.95] * 4, abs=0.03)
    assert over_images < 0.85
