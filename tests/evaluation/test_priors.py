import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import skinlab as package
from skinlab.errors import UserError
from skinlab.evaluation.priors import Prior, shifted
from skinlab.models import LogitAdjusted, WeightedCrossEntropy
from tests.helpers import train_tiny

amounts = st.lists(st.floats(0.01, 100), min_size=3, max_size=3).map(np.array)


@given(amounts, amounts, amounts)
def test_a_shifted_posterior_is_the_posterior_under_the_new_prior(likelihood, old, new):
    factors = Prior.of(old, old).factors(dict(zip("abc", new, strict=True)), "abc")
    posterior = likelihood * old / (likelihood @ old)
    np.testing.assert_allclose(shifted(posterior, factors), likelihood * new / (likelihood @ new))


@pytest.mark.parametrize("make", [WeightedCrossEntropy, LogitAdjusted, lambda counts: LogitAdjusted(counts, tau=0.5)])
def test_the_assumed_prior_is_what_a_blind_model_learns(make):
    counts = [70, 25, 5]
    loss, targets = make(counts), torch.arange(3).repeat_interleave(torch.tensor(counts))
    logits = torch.zeros(3, requires_grad=True)
    for _ in range(400):
        logits = logits - 2 * torch.autograd.grad(loss(logits.expand(100, 3), targets), logits)[0]
    assumed = Prior.of(np.multiply(counts, loss.emphasis), counts).assumed
    np.testing.assert_allclose(logits.softmax(0).detach(), assumed, atol=1e-3)


@pytest.mark.parametrize("wanted", ["rare", "a=1", "a=1,b=2,b=3", "a=1,b=-1", "a=1,b=nan", "a=0,b=0", "a=1,c=1"])
def test_a_mistaken_prior_is_refused(wanted):
    with pytest.raises(UserError, match="The prior must be"):
        Prior.of([1, 1], [1, 3]).factors(wanted, ["a", "b"])


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("nevus=1", "no number for 'Melanom'"),
        ("nevus=1,Melanom=1,nevus=2", "'nevus' is named 2 times"),
        ({"nevus": 1, "melanon": 1}, "no class 'melanon'. Did you mean 'Melanom'"),
    ],
)
def test_the_class_at_fault_is_named(wanted, message):
    with pytest.raises(UserError, match=message):
        Prior.of([1, 1], [1, 3]).factors(wanted, ["Melanom", "nevus"])


def test_a_run_says_its_prior_and_predict_takes_another(skinlab, tmp_path):
    run = train_tiny(tmp_path, "loss=weighted_ce")
    assert "assume that all classes are equally common" in run.report_file.read_text()
    image, counts = run.cohort.part("test")["path"].iloc[0], run.cohort.counts()["train"]
    plain = package.load(run.folder).predict(image).filter(like="p_").to_numpy()[0]
    assert skinlab("predict", run.folder, image, "--prior", "training", "--out", "out.csv").code == 0
    found = pd.read_csv("out.csv").filter(like="p_").to_numpy()[0]
    np.testing.assert_allclose(found, plain * counts / (plain @ counts), atol=1e-6)
