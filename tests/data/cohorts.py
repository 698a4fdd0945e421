"""Cohorts without files, for tests of what follows the readers."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from skinlab.data import Cohort
from skinlab.data.groups import find_groups


def cohort_of(label, name="made up", **columns):
    ids = [f"{name}_{row:06}" for row in range(len(label))]
    plain = dict.fromkeys(["patient", "lesion", "given_split", "sex", "site", "path"], "")
    table = pd.DataFrame({"image_id": ids, "label": label, "content": ids, "age": np.nan} | plain | columns)
    group, grouped_by = find_groups(table)
    return Cohort(name, table.assign(group=group), grouped_by=grouped_by)


def patients(count=300, seed=0, **columns):
    """Three unequal classes, and one to four images for each patient."""
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(count), random.integers(1, 5, count))
    label = random.choice(["nevus", "melanoma", "dermatofibroma"], count, p=[0.75, 0.2, 0.05])[patient]
    made = {name: [cell(number) for number in patient] for name, cell in columns.items()}
    return cohort_of(label, patient=[f"p{number}" for number in patient], **made)


@st.composite
def cohorts(draw, mixed=True):
    """Two to four classes of at least five groups each. A `mixed` group also holds images of other classes."""
    labels = "abcd"[: draw(st.integers(2, 4))]
    rows = []
    for label in labels:
        for group, size in enumerate(draw(st.lists(st.integers(1, 6), min_size=5, max_size=12))):
            others = draw(st.lists(st.sampled_from(labels), max_size=2 * mixed))
            rows += [(name, f"{label}{group}") for name in [label] * size + others]
    label, patient = zip(*rows, strict=True)
    return cohort_of(label, patient=patient)


def assignments(cohort):
    return dict(zip(cohort.table["image_id"], cohort.table["split"], strict=True))


def ids(cohort, split):
    return set(cohort.part(split)["image_id"])


def leaks(cohort, column="patient"):
    known = cohort.table[cohort.table[column] != ""]
    pairs = set(zip(known[column], known["split"], strict=True))
    return len(pairs) > len({key for key, _ in pairs})


def planned(*overrides):
    """The split cohort that `skinlab train` would use."""
    from skinlab.workflows.jobs import compose_jobs
    from skinlab.workflows.planning import plan_jobs

    return plan_jobs(compose_jobs([str(text) for text in overrides]))[0].cohort
