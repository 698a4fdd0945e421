from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skinlab.data import ByCentreSplit, ByDateSplit
from skinlab.data.splitting.dates import read_dates
from skinlab.errors import UserError
from tests.data import public_sets
from tests.data.cohorts import cohort_of, ids, leaks, patients, planned
from tests.helpers import write_data_set

FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT23:59:00+02:00"]


def day(number):
    return date(2020, 1, 1) + timedelta(days=int(number))


def dates(*cells, date_format=None):
    return read_dates(pd.Series(cells, name="taken"), date_format).dt.date.tolist()


@settings(max_examples=20)
@given(st.lists(st.dates(date(1990, 1, 1), date(2040, 1, 1)), max_size=4), st.sampled_from(FORMS))
def test_dates_are_read_in_their_usual_forms(days, form):
    days = [*days, date(2021, 3, 25)]  # which settles the order of day and month
    assert dates(*(each.strftime(form) for each in days)) == days


def test_dates_are_never_guessed():
    with pytest.raises(UserError, match="'01/02/2024' could have the day or the month first"):
        dates("03/03/2024", "01/02/2024")
    assert dates("01/02/24", date_format="%d/%m/%y") == [date(2024, 2, 1)]
    for odd in ("spring", "45310", "01/02/24", "31.01.2024", "today", "now"):
        with pytest.raises(UserError, match=f"not dates like the others: '{odd}'"):
            dates("2024-01-31", "2024-02-01", odd)
    with pytest.raises(UserError, match="not dates"):
        dates("1/2/24", "10/11/12")


def test_the_latest_images_are_tested():
    split = ByDateSplit(column="taken", test=0.2)(patients(taken=lambda number: str(day(number))))
    test, rest = split.part("test"), split.table[split.table["split"] != "test"]
    assert test["taken"].min() > rest["taken"].max()
    assert len(test) / len(split.table) == pytest.approx(0.2, abs=0.01)
    assert ids(split, "val") and not leaks(split)


def test_a_patient_on_both_sides_of_the_day_is_not_trained_on(tmp_path):
    taken = ["", *(day(row).strftime("%d.%m.%Y") for row in range(1, 24))]
    write_data_set(tmp_path, patient=[*range(23), 1], **{"Date taken": taken})
    data = "data=local", f"data.root={tmp_path}", "split=by_date", "split.column=Date taken"
    split = planned(*data, "split.test_from=2020-01-21")
    assert ids(split, "test") == {"img_20", "img_21", "img_22", "img_23"}
    assert dict(split.dropped.to_numpy()) == {"img_00": "no Date taken", "img_01": "its group is also in test"}
    with pytest.raises(UserError, match="runs from 2020-01-02 to 2020-01-24"):
        planned(*data, "split.test_from=2021-01-01")


@pytest.mark.parametrize(("typed", "tested"), [("são paulo", {0}), ("[São Paulo,007]", {0, 1}), ("007", {1})])
def test_a_centre_is_held_out(tmp_path, typed, tested):
    write_data_set(tmp_path, 30, centre=[["São Paulo", "007", "7", "Graz", ""][row % 5] for row in range(30)])
    split = planned(
        "data=local", f"data.root={tmp_path}", "split=by_centre", "split.column=centre", f"split.held_out={typed}"
    )
    assert ids(split, "test") == {f"img_{row:02}" for row in range(30) if row % 5 in tested}
    assert split.dropped["reason"].tolist() == ["no centre"] * 6


def test_a_public_sets_source_is_a_centre_but_no_input(tmp_path):
    public_sets.isic2019(tmp_path)
    side = tmp_path / "ISIC_2019_Training_Metadata.csv"
    side.write_text(side.read_text().replace("BCN_", "HAM_", 8))
    data = "data=local", f"data.root={tmp_path}"
    split = planned(*data, "split=by_centre", "split.column=source", "split.held_out=HAM")
    assert split.part("test")["source"].tolist() == ["HAM"] * 8
    with pytest.raises(UserError, match="'source' gives away the label"):
        planned(*data, "fusion=metadata_concat", "data.inputs=[source]")


def test_an_unknown_centre_or_column_is_refused():
    cohort = cohort_of(["a", "b"] * 6, centre=["Graz"] * 6 + ["Linz"] * 6)
    with pytest.raises(UserError, match="among the values of 'centre': Graz, Linz"):
        ByCentreSplit(column="centre", held_out="Wien")(cohort)
    with pytest.raises(UserError, match=r"too few images \(12 in test\)"):
        ByCentreSplit(column="centre", held_out=["Graz", "Linz"])(cohort)
    with pytest.raises(UserError, match=r"split\.column=city was not read"):
        ByCentreSplit(column="city", held_out="Graz")(cohort)
