import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from skinlab.audit.duplicates import CONFIRMED
from skinlab.audit.embeddings import RingEmbedder
from skinlab.audit.matching import compare
from tests.audit.pictures import features_of, photographed_again, skin


@given(st.integers(0, 999), st.sampled_from(Image.Transpose), st.integers(28, 300), st.integers(28, 300))
def test_a_flipped_turned_and_squashed_image_is_a_copy(seed, way, width, height):
    image = skin(seed)
    match = compare(features_of(image), features_of(image.transpose(way).resize((width, height))))
    assert match.is_copy
    assert 0.5 <= match.similarity <= 1


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(0, 359), st.booleans())
def test_a_second_photograph_matches_at_any_angle_and_is_no_copy(seed, angle, mirrored):
    image = skin(seed)
    other = photographed_again(ImageOps.mirror(image) if mirrored else image, angle)
    for pair in (image, other), (other, image):
        match = compare(*map(features_of, pair))
        assert match.similarity >= CONFIRMED
        assert not match.is_copy


@pytest.mark.parametrize("side", [28, 64, 256])
def test_a_shared_vignette_ruler_and_caption_do_not_match_different_lesions(side):
    def through_one_device(seed):
        image = skin(seed, (256, 192))
        draw = ImageDraw.Draw(image)
        draw.ellipse((-60, -92, 316, 284), outline="black", width=75)
        draw.text((70, 20), "Clinic 7, lens 20x", "white", font_size=16)
        for x in range(60, 200, 7):
            draw.line((x, 160, x, 168 + x % 5), (40, 40, 40))
        return features_of(ImageOps.contain(image, (side, side)))

    first, *others = map(through_one_device, range(6))
    assert max(compare(first, other).similarity for other in others) < CONFIRMED


@pytest.mark.parametrize("size", [(1, 1), (900, 2), (64, 48)])
@pytest.mark.parametrize("colour", ["black", "pink"])
def test_a_blank_image_matches_nothing(size, colour):
    blank = features_of(Image.new("RGB", size, colour))
    assert compare(blank, blank).similarity == compare(blank, features_of(skin(0))).similarity == 0
    assert np.isfinite(RingEmbedder()([blank])).all()
