import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.benchmarks import oracles
from skinlab.preprocessing import ShadesOfGray, shades_of_gray


@given(st.tuples(*[st.integers(20, 256)] * 3), st.floats(1, 100))
def test_matches_the_formula(brightest, power):
    rgb = np.random.default_rng(0).integers(0, brightest, (9, 13, 3)).astype(np.uint8)
    result = ShadesOfGray(power=power)(rgb)
    assert result.dtype == np.uint8
    assert np.abs(result - oracles.shades_of_gray(rgb, power)).max() <= 0.501


def test_the_default_power_is_six():
    rgb = np.array([[[200, 100, 100], [0, 100, 100]]], np.uint8)
    # The illuminant is (178.18, 100, 100), whose root mean square is 131.34.
    assert shades_of_gray(rgb).tolist() == [[[147, 131, 131], [0, 131, 131]]]


@pytest.mark.parametrize(("colour", "expected"), [(0, 0), (255, 255), (90, 90), ((120, 0, 0), (69, 0, 0))])
def test_grey_stays_and_an_empty_channel_is_no_division_by_zero(colour, expected):
    assert (shades_of_gray(np.full((4, 4, 3), colour, np.uint8)) == expected).all()
