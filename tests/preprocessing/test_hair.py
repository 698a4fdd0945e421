import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.benchmarks import oracles
from skinlab.preprocessing import HairRemoval, decode, remove_hair
from skinlab.preprocessing.hair import hair_mask
from skinlab.preprocessing.laplace import laplace_fill

SKIN = 200


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def striped(long_side, stripe):
    """Skin with one dark stripe that runs from edge to edge."""
    rgb = np.full((long_side // 10, long_side, 3), SKIN, np.uint8)
    rgb[:, long_side // 2 : long_side // 2 + stripe] = 30
    return rgb


def assert_within_a_grey_level(ours, exact):
    assert ours.dtype == np.uint8
    assert np.abs(ours - exact).max() <= 1


def assert_fills_as_the_oracle(rgb, mask):
    filled = laplace_fill(rgb, mask)
    assert_within_a_grey_level(filled, np.dstack([oracles.laplace_fill(rgb[..., c], mask[..., c]) for c in range(3)]))
    np.testing.assert_array_equal(filled[~mask], rgb[~mask])


def test_the_oracle_agrees_with_a_case_worked_out_by_hand():
    channel = np.array([[0, 0, 90], [30, 60, 0]], np.uint8)
    mask = np.array([[True, True, False], [False, False, False]])
    # 2a = b + 30 and 3b = a + 90 + 60
    np.testing.assert_allclose(oracles.laplace_fill(channel, mask)[0], [48, 66, 90])
    assert oracles.disc(5).sum() == 81


def test_a_hairy_photograph_matches_the_direct_solve(shared):
    rgb = decode(min((shared / "data/samples/hairy").iterdir()))[:300, :400]
    assert hair_mask(rgb).mean() > 0.05
    assert_within_a_grey_level(remove_hair(rgb), oracles.remove_hair(rgb))


@pytest.mark.slow
def test_every_sample_matches_the_direct_solve(shared):
    files = [*shared.glob("data/samples/hairy/*"), *shared.glob("data/samples/ham10000_original/*")]
    assert files
    for rgb in map(decode, files):
        assert_within_a_grey_level(remove_hair(rgb), oracles.remove_hair(rgb))


@given(
    height=st.integers(1, 40),
    width=st.integers(1, 40),
    radius=st.sampled_from([1, 1.7, 3, 5]),
    threshold=st.integers(0, 254),
    margin=st.sampled_from([0, 1, 1.5, 3]),
)
def test_any_image_and_setting_matches_the_direct_solve(height, width, radius, threshold, margin):
    rgb = noise(height, width)
    settings = radius, threshold, margin
    assert_within_a_grey_level(remove_hair(rgb, *settings), oracles.remove_hair(rgb, *settings))
    np.testing.assert_array_equal(rgb, noise(height, width))


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 1))
def test_any_mask_is_filled_as_by_the_direct_solve(height, width, share):
    assert_fills_as_the_oracle(noise(height, width), np.random.default_rng(1).random((height, width, 3)) < share)


@pytest.mark.parametrize(
    "known",
    [np.s_[5:-5, 5:-5], np.s_[:, 0], np.s_[[0, -1], [0, -1]], np.s_[0, 0], np.s_[:0]],
    ids=["all but the edge", "one side", "two corners", "one pixel", "nothing"],
)
def test_masks_at_the_edge_or_over_most_of_the_image(known):
    mask = np.ones((90, 120, 3), bool)
    mask[known] = False
    assert_fills_as_the_oracle(noise(90, 120), mask)


@given(st.integers(1, 100), st.integers(1, 100), st.lists(st.integers(0, 12), min_size=3, max_size=3), st.booleans())
def test_wide_masks_with_a_few_black_or_white_pixels_known(height, width, counts, share_one):
    """The error fades most slowly here, and a small residual hides the most."""
    random, mask = np.random.default_rng(counts), np.ones((height, width, 3), bool)
    for channel, count in enumerate(counts):
        mask[random.integers(height, size=count), random.integers(width, size=count), channel] = False
    mask[-1, -1] &= not share_one
    assert_fills_as_the_oracle((noise(height, width) > 127) * np.uint8(255), mask)


@pytest.mark.parametrize("shape", [(1, 2000), (2000, 1), (3, 700)])
def test_a_long_strip_between_black_and_white_becomes_a_ramp(shape):
    ramp = np.indices((*shape, 3))[np.argmax(shape)] / (max(shape) - 1) * 255
    mask = (ramp > 0) & (ramp < 255)
    assert_within_a_grey_level(laplace_fill(np.where(mask, 0, ramp).astype(np.uint8), mask), ramp)


def test_the_threshold_is_exclusive_and_each_channel_has_its_own_mask():
    rgb = np.full((21, 21, 3), SKIN, np.uint8)
    rgb[10, 10] = SKIN - 41, SKIN - 40, SKIN + 50
    assert hair_mask(rgb).sum(axis=(0, 1)).tolist() == [29, 0, 0]  # a Euclidean disc of radius 3
    assert remove_hair(rgb)[10, 10].tolist() == [SKIN, SKIN - 40, SKIN + 50]


def test_views_and_read_only_arrays_are_accepted():
    view = noise(40, 30).transpose(1, 0, 2)[::-1, :, ::-1]
    view.flags.writeable = False
    assert_within_a_grey_level(remove_hair(view, threshold=220), oracles.remove_hair(view, threshold=220))


@pytest.mark.parametrize("image", [np.zeros((4, 4), np.uint8), np.zeros((4, 4, 4), np.uint8), np.zeros((4, 4, 3))])
def test_other_arrays_are_refused(image):
    with pytest.raises(ValueError, match="uint8 array of height x width x 3"):
        remove_hair(image)


@pytest.mark.parametrize("long_side", [300, 600, 1800])
def test_the_step_tells_hair_from_lesion_alike_at_every_size(long_side):
    hair, lesion = (HairRemoval()(striped(long_side, stripe * long_side // 600)) for stripe in (6, 16))
    assert hair.shape[1] == min(long_side, 600)
    assert hair.min() == SKIN
    assert lesion.min() == 30


def test_the_step_shrinks_the_radii_for_a_small_image():
    rgb = cv2.GaussianBlur(noise(60, 300), None, 0.7)
    assert_within_a_grey_level(HairRemoval()(rgb), oracles.remove_hair(rgb, radius=2.5, margin=1.5))


@pytest.mark.parametrize(("long_side", "stripe", "removed"), [(300, 8, True), (1800, 10, True), (1800, 18, False)])
def test_the_papers_way_keeps_the_size_and_the_radii(long_side, stripe, removed):
    result = HairRemoval(long_side=None)(striped(long_side, stripe))
    assert result.shape[1] == long_side
    assert (result.min() == SKIN) == removed


def test_the_stages_show_what_the_step_does():
    stages = HairRemoval().stages(striped(1200, 8))
    assert {(picture.shape, picture.dtype.name) for picture in stages.values()} == {((60, 600, 3), "uint8")}
    rows = {caption: picture[0, 296:308, 0].tolist() for caption, picture in stages.items()}
    assert rows == {
        "Original": [SKIN] * 4 + [30] * 4 + [SKIN] * 4,
        "Closed": [SKIN] * 12,
        "Closed minus original": [0] * 4 + [SKIN - 30] * 4 + [0] * 4,
        "Above the threshold": [0] * 4 + [255] * 4 + [0] * 4,
        "Widened": [0, *[255] * 10, 0],
        "Filled": [SKIN] * 12,
    }
