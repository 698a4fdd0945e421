from math import log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from skinlab.building import build
from skinlab.errors import UserError
from skinlab.models import CrossEntropy, Focal, LogitAdjusted, MalignantFocal, WeightedCrossEntropy
from tests.options import option, options

# The true classes get the probabilities 0.8, 0.5 and 0.1.
LOGITS = torch.tensor([[0.8, 0.2], [0.5, 0.5], [0.9, 0.1]]).log() + 7
TARGETS = torch.tensor([0, 0, 1])
A, B, C = -log(0.8), -log(0.5), -log(0.1)


def configured(name, counts=(30, 10), **changes):
    malignant = [index == 1 for index in range(len(counts))]
    return build(option("loss", name) | changes, "loss", class_counts=counts, malignant=malignant)


@pytest.mark.parametrize(
    ("name", "changes", "by_hand"),
    [
        ("ce", {}, A + B + C),
        ("ce", {"label_smoothing": 0.2}, 0.9 * (A + B + C) - 0.1 * log(0.2 * 0.5 * 0.9)),
        ("weighted_ce", {}, 40 / (2 * 30) * (A + B) + 40 / (2 * 10) * C),
        ("focal", {}, 0.2**2 * A + 0.5**2 * B + 0.9**2 * C),
        ("focal", {"gamma": 0.5, "alpha": 0.25}, 0.25 * (0.2**0.5 * A + 0.5**0.5 * B + 0.9**0.5 * C)),
        ("focal", {"gamma": 0}, A + B + C),
        ("malignant_focal", {}, A + B + 3 * 0.9**2 * C),
        # Each probability times its prior, 0.75 or 0.25, and scaled to a sum of 1.
        ("logit_adjusted", {}, -log(0.6 / 0.65) - log(0.375 / 0.5) - log(0.025 / 0.7)),
        ("logit_adjusted", {"tau": 2}, -log(7.2 / 7.4) - log(4.5 / 5) - log(0.1 / 8.2)),
    ],
)
def test_values_worked_out_by_hand(name, changes, by_hand):
    assert configured(name, **changes)(LOGITS, TARGETS).item() == pytest.approx(by_hand / 3, rel=1e-5)


def test_the_weights_hold_in_a_batch_of_one_class():
    """PyTorch's own weighted mean would cancel them."""
    assert WeightedCrossEntropy([30, 10])(LOGITS[2:], TARGETS[2:]).item() == pytest.approx(2 * C)


def test_a_class_without_training_images_leaves_the_others_weights_alone():
    assert WeightedCrossEntropy([30, 0, 10]).weights.tolist() == pytest.approx([2 / 3, 0, 2])


@pytest.mark.parametrize(
    "loss",
    [
        *(configured(name, counts=(30, 10, 0)) for name in options("loss")),
        *(configured(name, counts=(30, 10, 0), gamma=0.1) for name in ("focal", "malignant_focal")),
    ],
    ids=lambda loss: type(loss).__name__,
)
@given(st.lists(st.floats(-1e30, 1e30) | st.sampled_from([-200, 0, 18, 200]), min_size=3, max_size=3))
def test_value_and_gradient_are_finite_for_any_logits(loss, row):
    logits = torch.tensor([row] * 3, dtype=torch.float32, requires_grad=True)
    value = loss(logits, torch.arange(3))
    value.backward()
    assert value.isfinite()
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize("loss", [Focal(gamma=0.5), MalignantFocal([False, True]), LogitAdjusted([3, 1])])
def test_gradients_match_finite_differences(loss):
    assert torch.autograd.gradcheck(lambda logits: loss(logits, TARGETS), LOGITS.double().requires_grad_())


def test_a_loss_stays_float32_under_bf16():
    with torch.autocast("cpu", torch.bfloat16):
        assert CrossEntropy()(LOGITS, TARGETS).item() == pytest.approx((A + B + C) / 3)


def test_paper_4s_loss_needs_a_malignant_class():
    with pytest.raises(UserError, match=r"data\.malignant"):
        MalignantFocal([False, False])
