import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skinlab.preprocessing import BorderCrop, crop_border, decode

SKIN, LESION = (220, 180, 160), (20, 10, 5)


def through_a_dermatoscope(centre=(300, 225), radius=180):
    rgb = cv2.circle(np.full((450, 600, 3), 8, np.uint8), centre, radius, SKIN, -1)
    return cv2.circle(rgb, centre, radius * 2 // 3, LESION, -1)


def pixels_of(rgb, colour):
    return (rgb == colour).all(axis=2)


def assert_cropped_to_the_field(rgb):
    cropped = crop_border(rgb)
    assert pixels_of(cropped, 8).mean() < 0.07
    assert pixels_of(cropped, LESION).sum() == pixels_of(rgb, LESION).sum()


@given(st.integers(240, 360), st.integers(200, 250), st.integers(110, 200))
def test_the_surround_goes_and_a_black_lesion_stays_whole(x, y, radius):
    assert_cropped_to_the_field(through_a_dermatoscope((x, y), radius))


def test_a_frame_line_and_a_caption_do_not_hide_the_surround():
    rgb = cv2.rectangle(through_a_dermatoscope(), (0, 0), (599, 449), (255, 255, 255), 5)
    assert_cropped_to_the_field(cv2.putText(rgb, "10x", (4, 440), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2))


@pytest.mark.parametrize(
    "dark", [np.s_[:0], np.s_[:], np.s_[50:-50, 50:-50], np.s_[:200, :200], np.s_[:, :100], np.s_[::9]]
)
def test_other_dark_areas_are_left_alone(dark):
    rgb = np.full((450, 600, 3), SKIN, np.uint8)
    rgb[dark] = 0
    np.testing.assert_array_equal(crop_border(rgb), rgb)


@given(st.integers(1, 30), st.integers(1, 600))
def test_no_size_gives_an_empty_image(height, width):
    rgb = np.zeros((height, width, 3), np.uint8)
    rgb[1:-1, 1:-1] = SKIN
    assert crop_border(rgb).size


def test_the_settings_reach_the_crop():
    rgb = through_a_dermatoscope()
    assert BorderCrop(surround=0)(rgb).size < BorderCrop()(rgb).size < BorderCrop(surround=0.3)(rgb).size
    assert BorderCrop(darkness=5)(rgb).shape == rgb.shape


def test_of_the_samples_only_those_with_a_surround_are_cropped(shared):
    def black(rgb):
        return (rgb.max(axis=2) < 20).mean()

    images = [decode(path, 500) for path in (shared / "data/samples/vignette").iterdir()]
    with_surround = [rgb for rgb in images if black(rgb) > 0.05]
    assert len(with_surround) == 2
    assert all(black(crop_border(rgb)) < 0.05 for rgb in with_surround)
    assert sum(crop_border(rgb).shape != rgb.shape for rgb in images) == 2


@pytest.mark.slow
@pytest.mark.parametrize(("name", "step"), [("ham10000", 20), ("isic2017", 8)])
def test_real_images_lose_little_but_their_surround(shared, name, step):
    images = [decode(path, 200) for path in sorted((shared / "data" / name).rglob("*.jpg"))[::step]]
    crops = [(rgb, cropped) for rgb in images if (cropped := crop_border(rgb)).shape != rgb.shape]
    assert 0 < len(crops) < 0.06 * len(images)
    for rgb, cropped in crops:
        before, after = ((image.max(axis=2) > 40) for image in (rgb, cropped))
        assert after.mean() > before.mean()
        assert after.sum() > 0.8 * before.sum()
