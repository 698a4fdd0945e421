import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from statsmodels.stats import contingency_tables, multitest

from skinlab.evaluation.significance import delong, holm, mcnemar


@given(st.integers(0, 1300), st.integers(1, 200))
def test_mcnemar_agrees_with_statsmodels(gained, lost):
    counts = [7, gained, lost, 3]
    found = mcnemar(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts))
    table = np.reshape(counts, (2, 2))
    plain = contingency_tables.mcnemar(table, exact=False, correction=False)
    expected = gained, lost, contingency_tables.mcnemar(table).pvalue, plain.statistic, plain.pvalue
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-200)


def test_equal_models_do_not_differ():
    assert mcnemar([1, 0], [1, 0]) == (0, 0, 1, 0, 1)
    assert delong([1, 1, 0, 0], [3, 1, 2, 0], [3, 1, 2, 0]) == (0, 0, 1)


def test_cases_too_few_to_vary_give_no_p_value():
    assert np.isnan(delong([1, 0, 0], [1, 2, 3], [3, 2, 1]).p_value)
    assert np.isnan(delong([1, 1, 0, 0], [3, 2, 1, 0], [0, 1, 2, 3]).p_value)


@settings(max_examples=8)
@given(st.integers(2, 12), st.integers(2, 12), st.integers(0, 999))
def test_delong_is_the_jackknife_of_scikit_learns_auroc(positives, negatives, seed):
    """Leaving out one case at a time, side by side, gives DeLong's variance exactly."""
    truth = np.repeat([True, False], [positives, negatives])
    ours, theirs = np.random.default_rng(seed).integers(0, 5, (2, len(truth))) + truth

    def gap(kept):
        return roc_auc_score(truth[kept], ours[kept]) - roc_auc_score(truth[kept], theirs[kept])

    left_out = np.array([gap(kept) for kept in ~np.eye(len(truth), dtype=bool)])
    variance = sum((side.sum() - 1) * left_out[side].var() for side in (truth, ~truth))
    assert delong(truth, ours, theirs)[:2] == pytest.approx((gap(slice(None)), variance**0.5), abs=1e-9)


def test_delong_rejects_one_true_hypothesis_in_twenty():
    generator, truth = np.random.default_rng(0), np.arange(200) < 60
    pairs = truth + generator.normal(size=(2000, 1, 200)) + generator.normal(size=(2000, 2, 200))
    assert np.mean([delong(truth, *pair).p_value < 0.05 for pair in pairs]) == pytest.approx(0.05, abs=0.015)


@settings(max_examples=8)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_agrees_with_statsmodels_and_skips_nan(p_values):
    expected = multitest.multipletests(p_values, method="holm")[1]
    np.testing.assert_allclose(holm([np.nan, *p_values]), [np.nan, *expected])
