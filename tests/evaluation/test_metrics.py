import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from skinlab.evaluation import Predictions, confusion_scores, score, score_splits
from skinlab.evaluation.assessment import headline_scores
from tests.evaluation.made_up import CLASSES, guesses, lesions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


@settings(max_examples=15)
@given(st.integers(8, 40), st.integers(0, 999), st.sampled_from([0, 12]), st.booleans(), st.floats(0, 3))
def test_scores_are_those_of_scikit_learn(count, seed, decimals, one_is_absent, skill):
    rows = lesions(count, 1, CLASSES[one_is_absent:], seed)
    rows.loc[:1, "label"] = CLASSES[1:]
    run = guesses(rows, skill, seed, decimals=decimals)
    truth, called, held = rows["label"], run.table["predicted"], sorted(set(rows["label"]))
    is_true = truth.to_numpy()[:, None] == np.array(CLASSES)
    of_held = [np.compress(is_true.any(axis=0), each, axis=1) for each in (is_true, run.probabilities)]
    expected = {
        "accuracy": sk.accuracy_score(truth, called),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, called),
        "mcc": sk.matthews_corrcoef(truth, called),
        "loss": sk.log_loss(truth, run.probabilities, labels=CLASSES),
        "auroc_macro": sk.roc_auc_score(*of_held),
        "auroc_micro": sk.roc_auc_score(is_true, run.probabilities, average="micro"),
        "average_precision_macro": sk.average_precision_score(*of_held),
        "average_precision_micro": sk.average_precision_score(is_true, run.probabilities, average="micro"),
    }
    for average, labels in {"macro": held, "micro": CLASSES}.items():
        values = sk.precision_recall_fscore_support(truth, called, labels=labels, average=average, zero_division=0)
        expected |= {f"{name}_{average}": values[index] for index, name in enumerate(["ppv", "sensitivity", "f1"])}
    found = score(run, {})
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    quick = headline_scores(run, ())
    assert quick == pytest.approx({name: expected[name] for name in quick})

    for name in held:
        others, called_other = truth != name, called != name
        row = found["per_class"][name]
        assert row["specificity"] == pytest.approx(sk.recall_score(others, called_other))
        assert row["npv"] == pytest.approx(sk.precision_score(others, called_other, zero_division=0))
        assert (row["fnr"], row["fpr"]) == pytest.approx((1 - row["sensitivity"], 1 - row["specificity"]))


def test_an_absent_class_shows_its_support_and_leaves_valid_json():
    found = score_splits(guesses(lesions(classes=["nevus"]), skill=50), {"melanoma": 9, "nevus": 1}, {"melanoma"})
    test = json.loads(json.dumps(found, allow_nan=False))["test"]
    assert found["val"] is None
    assert (test["balanced_accuracy"], test["f1_macro"], test["auroc_macro"]) == (1, 1, None)
    assert test["majority_accuracy"] == 0  # the commonest class in training, not in the split
    assert [test["per_class"]["melanoma"][key] for key in ("support", "sensitivity", "auroc")] == [0, None, None]
    assert (test["benign_malignant"]["sensitivity"], test["benign_malignant"]["specificity"]) == (None, 1)


def test_a_stack_of_matrices_scores_as_each_does():
    stack = np.random.default_rng(0).integers(0, 5, (4, 3, 3))
    for name, values in confusion_scores(stack).items():
        assert values == pytest.approx([float(confusion_scores(matrix)[name]) for matrix in stack])


def test_the_matrix_of_paper_1_gives_its_known_scores(shared):
    matrix = pd.read_csv(shared / "tables/paper1/densenet161_confusion.csv", index_col=0).T
    classes, counts = list(matrix.index), matrix.to_numpy()
    truth, called = np.divmod(np.arange(counts.size).repeat(counts.ravel()), len(classes))
    rows = pd.DataFrame({"image_id": range(len(truth)), "split": "test", "label": np.array(classes)[truth]})
    found = score_splits(Predictions.of(rows, classes, np.eye(len(classes))[called]), {}, classes[-4:])["test"]
    overall = {
        "accuracy": 0.8528,
        "sensitivity_micro": 0.8528,
        "specificity_micro": 0.9836,
        "mcc": 0.7187,
        "balanced_accuracy": 0.4262,
        "ppv_macro": 0.5322,
        "f1_macro": 0.4438,
        "specificity_macro": 0.9793,
    }
    sides = {"accuracy": 0.9358, "mcc": 0.8349, "sensitivity": 0.9111, "specificity": 0.9441}
    assert {name: found[name] for name in overall} == pytest.approx(overall, abs=5e-5)
    assert {name: found["benign_malignant"][name] for name in sides} == pytest.approx(sides, abs=5e-5)
