import numpy as np
import pytest

from skinlab.building import build
from skinlab.errors import UserError
from skinlab.training import Augmentation
from skinlab.workflows.jobs import compose_jobs
from tests.options import options

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)


def outcomes(augmentation):
    return {augmentation(IMAGE, seed, 40).tobytes() for seed in range(40)}


@pytest.mark.parametrize("name", options("augmentation"))
def test_each_option_depends_on_the_seed_alone(name):
    node = compose_jobs([f"augmentation={name}", "image_size=32"])[0].config["augmentation"]
    one, other = build(node, "augmentation"), build(node, "augmentation")
    images = [one(IMAGE, seed, 32) for seed in range(8)]
    np.testing.assert_array_equal(images[::-1], [other(IMAGE, seed, 32) for seed in reversed(range(8))])
    assert images[0].shape == (32, 32, 3)
    assert (len(np.unique(images, axis=0)) > 1) == (name != "none")


def test_transforms_draw_independently_and_null_leaves_one_out():
    flips = Augmentation({"HorizontalFlip": {"p": 0.5}, "VerticalFlip": {"p": 0.5}, "InvertImg": None})
    assert outcomes(flips) == {IMAGE[::down, ::across].tobytes() for down in (1, -1) for across in (1, -1)}


def test_a_container_holds_transforms_of_its_own():
    either = {"OneOf": {"transforms": {"HorizontalFlip": {}, "VerticalFlip": {}}, "p": 1}}
    assert outcomes(Augmentation(either)) == {IMAGE[::-1].tobytes(), IMAGE[:, ::-1].tobytes()}
    one, other = Augmentation(either), Augmentation(either)
    assert all(np.array_equal(one(IMAGE, seed, 40), other(IMAGE, seed, 40)) for seed in range(20))


@pytest.mark.parametrize(
    ("transforms", "message"),
    [
        ({"HorizontalFlop": {}}, "no transform named 'HorizontalFlop'"),
        ({"Affine": {"rotation": 10}}, "Affine: .*'rotation'"),
        ({"OneOf": {"transforms": {"Affine": {"rotation": 10}}}}, "OneOf.transforms.Affine: .*'rotation'"),
        ({"HorizontalFlip": {"p": 2}}, "HorizontalFlip: p .* less than or equal to 1$"),
        ({"RandomCrop": {}}, "RandomCrop: .*height"),
        ({"HorizontalFlip": 0.5}, "HorizontalFlip"),
        (["HorizontalFlip"], "must map names to arguments"),
        ({"RandomCrop": {"height": 99, "width": 99}}, "40 pixels, the cache_size"),
        ({"Normalize": {}}, "Normalize and ToTensorV2 are not needed"),
        ({"ToTensorV2": {}}, "Normalize and ToTensorV2 are not needed"),
        ({"ToGray": {"num_output_channels": 1, "p": 1}}, "three channels"),
    ],
)
def test_mistakes_are_errors_and_not_warnings(transforms, message):
    with pytest.raises(UserError, match=message):
        Augmentation(transforms)(IMAGE, 0, 32)
