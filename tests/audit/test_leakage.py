import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from skinlab.audit.leakage import judged, leaks, links


def cohort_table(rows, **columns):
    ids = [f"{row:02}" for row in range(rows)]
    plain = dict.fromkeys(["image_id", "group", "content", "path"], ids) | {"label": "nevus", "split": "train"}
    return pd.DataFrame(plain | {"patient": "", "lesion": ""} | columns)


def pairs_of(ends, similarity, kind="same skin"):
    rows = [(f"{a:02}", f"{b:02}") for a, b in ends]
    return pd.DataFrame(rows, columns=["image_a", "image_b"], dtype=str).assign(similarity=similarity, kind=kind)


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=80))
def test_weak_pairs_never_chain_more_than_ten_groups(ends):
    table = cohort_table(30)
    assert links(table, judged(pairs_of(ends, 0.2), table))["any"].value_counts().max() <= 10


def test_many_copies_of_one_image_all_stay_together():
    table = cohort_table(30)
    pairs = judged(pairs_of([(row, row + 1) for row in range(29)], 0.9), table)
    assert pairs["listed"].all()
    assert links(table, pairs)["any"].nunique() == 1


def test_a_possible_pair_is_listed_but_is_no_leak():
    table = cohort_table(2, split=["train", "test"])
    pairs = judged(pairs_of([(0, 1)], 0.05, "possible"), table)
    assert pairs["listed"].all()
    assert not leaks(links(table, pairs), table["split"], "test").any(axis=None)


def test_a_leak_is_followed_through_other_images_and_lesion_numbers_belong_to_a_patient():
    patients = ["a", "b", "b", "c"]
    table = cohort_table(
        4, patient=patients, group=patients, lesion=["1", "2", "3", "1"], split=["train"] + ["test"] * 3
    )
    found = leaks(links(table, judged(pairs_of([(0, 1)], 0.9), table)), table["split"], "test")
    assert found["pixels"].tolist() == [True, False, False]
    assert found["any"].tolist() == [True, True, False]
    assert not found[["patient", "lesion", "file"]].any(axis=None)
