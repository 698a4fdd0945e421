import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skinlab.building import build
from skinlab.data import Cohort, OneHotMetadata, SmoothMetadata
from skinlab.data.vocabulary import SITES
from tests.options import option

PAPER1, PAPER2, DEFAULT = (build(option("metadata", name), "metadata") for name in ("paper1", "paper2", "default"))
TABLE_2 = [
    *("anterior torso", "head/neck", "lateral torso", "lower extremity"),
    *("oral/genital", "palms/soles", "posterior torso", "upper extremity"),
]
patients = st.tuples(
    st.none() | st.integers(0, 120), st.sampled_from(["female", "male", ""]), st.sampled_from([*SITES, ""])
)


def encoded(encoding, age=None, sex="", site=""):
    return encoding(pd.DataFrame({"age": [np.nan if age is None else float(age)], "sex": [sex], "site": [site]}))[0]


def ones(encoding, **patient):
    values = encoded(encoding, **patient)
    assert set(values) <= {0, 1}
    return np.flatnonzero(values).tolist()


@pytest.mark.parametrize(("encoding", "width"), [(PAPER1, 14), (PAPER2, 28)])
def test_the_papers_give_sex_then_site_then_age(encoding, width):
    assert ones(encoding, age=0, sex="female", site="head/neck") == [0, 3, 10]
    assert ones(encoding, age=100, sex="male") == [1, width - 1]
    assert [ones(encoding, site=site) for site in TABLE_2] == [[place] for place in range(2, 10)]
    np.testing.assert_array_equal(encoded(encoding, site="torso"), np.zeros(width, np.float32), strict=True)


@pytest.mark.parametrize(("age", "group"), [(0, 0), (44, 0), (44.9, 0), (45, 1), (59, 1), (60, 2), (74, 2), (75, 3)])
def test_paper_1s_age_groups(age, group):
    assert ones(PAPER1, age=age) == [10 + group]


def test_paper_2s_age_groups():
    assert [ones(PAPER2, age=age) for age in range(95)] == [[10 + min(age // 5, 17)] for age in range(95)]


@given(patients, patients)
def test_the_default_tells_any_two_patients_apart(one, other):
    assert np.isfinite(encoded(DEFAULT, *one)).all()
    assert np.array_equal(encoded(DEFAULT, *one), encoded(DEFAULT, *other)) == (one == other)


def test_the_default_caps_no_age_and_fills_none_in():
    assert len({encoded(DEFAULT, age).tobytes() for age in [None, *range(121)]}) == 122


@pytest.mark.parametrize("age_groups", [[], [10, 20], [0, 50, 40], [0, 0]])
def test_age_groups_must_cover_every_age_once(age_groups):
    with pytest.raises(ValueError, match="rise from 0"):
        OneHotMetadata(age_groups=age_groups)


def cohort_with(**columns):
    table = pd.DataFrame({"split": ["train"] * 3 + ["val", "test"], "age": 50.0, "sex": "", "site": "", **columns})
    return Cohort("made up", table.assign(dx_type="histo"), extra=(*columns, "dx_type"), inputs=tuple(columns))


def test_listed_columns_are_fitted_on_training_rows_only():
    cohort = cohort_with(size=[1, 2, 3, 1000, np.nan], itch=["no", "yes", "no", "unseen", ""])
    encoding = DEFAULT.fitted(cohort)
    features = {name: values.tolist() for name, values in encoding.features(cohort.table).items()}
    assert {name: features[name] for name in features.keys() - DEFAULT.features(cohort.table).keys()} == {
        "size": [-1, 0, 1, 998, 0],
        "size missing": [0, 0, 0, 0, 1],
        "itch=no": [1, 0, 1, 0, 0],
        "itch=yes": [0, 1, 0, 0, 0],
        "itch missing": [0, 0, 0, 0, 1],
    }
    saved = SmoothMetadata(**encoding.model_dump(mode="json"))
    np.testing.assert_array_equal(saved(cohort.table), encoding(cohort.table))


@pytest.mark.parametrize("training", [[2.0] * 3, [0.1] * 3, [np.nan] * 3, [2, np.nan, np.nan]])
def test_a_column_that_does_not_vary_in_training_stays_moderate(training):
    cohort = cohort_with(size=[*training, 5, np.nan])
    assert np.abs(DEFAULT.fitted(cohort)(cohort.table)).max() <= 5
