import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.optim import lr_scheduler

from skinlab.training import Cosine, Plateau


def optimizer_at_rate_one():
    return torch.optim.SGD([torch.zeros(1)], lr=1)


@pytest.mark.parametrize("warmup_steps", [0, 4, 30])
def test_cosine_follows_torchs_linear_and_cosine_schedulers(warmup_steps):
    optimizer = optimizer_at_rate_one()
    scheduler = lr_scheduler.CosineAnnealingLR(optimizer, 40 - warmup_steps)
    if warmup_steps:
        rising = lr_scheduler.LinearLR(optimizer, 1e-12, total_iters=warmup_steps)
        scheduler = lr_scheduler.SequentialLR(optimizer, [rising, scheduler], [warmup_steps])
    for step in range(41):
        assert Cosine(warmup=warmup_steps / 40)(step / 40, []) == pytest.approx(scheduler.get_last_lr()[0], abs=1e-9)
        optimizer.step()
        scheduler.step()


@given(st.lists(st.integers(1, 9), max_size=30), st.integers(0, 3), st.sampled_from([0.1, 0.5]))
def test_plateau_follows_torchs_scheduler(losses, patience, factor):
    optimizer = optimizer_at_rate_one()
    scheduler = lr_scheduler.ReduceLROnPlateau(optimizer, factor=factor, patience=patience, threshold=0, eps=0)
    for loss in losses:
        scheduler.step(loss)
    assert Plateau(factor=factor, patience=patience)(0.5, losses) == optimizer.param_groups[0]["lr"]
