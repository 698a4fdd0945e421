from collections import Counter

import numpy as np
import pytest
import torch

from skinlab.files import cache_folder
from skinlab.models import Backbone
from skinlab.training import Augmentation, datamodule
from tests.helpers import train_tiny

FROZEN = "augmentation=flips", "trainer.precision=32-true", "trainer.freeze_epochs=4"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def images_seen(monkeypatch):
    """Counts the images that pass a backbone, apart from single ones and those for heat maps."""
    seen, forward = Counter(), Backbone.forward

    def counting(self, images):
        seen["images"] += len(images) if images.dtype == torch.uint8 and len(images) > 1 else 0
        return forward(self, images)

    monkeypatch.setattr(Backbone, "forward", counting)
    return seen


@pytest.mark.parametrize(
    ("transforms", "views"),
    [({}, 1), ({"HorizontalFlip": {}, "VerticalFlip": {}}, 4), ({"D4": {}}, 8), ({"D4": {}, "Rotate": {"p": 0.01}}, 0)],
)
def test_only_flips_and_turns_have_a_fixed_set_of_views(transforms, views):
    assert len(set(Augmentation(transforms).seeds)) == views


def test_a_view_is_drawn_as_often_as_its_probability_says():
    augmentation = Augmentation({"HorizontalFlip": {"p": 0.2}})
    flipped = [augmentation.view(seed) == [1, 0, 3, 2] for seed in augmentation.seeds]
    assert np.mean(flipped) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("epochs", [4, 6])
def test_cached_features_train_the_same_model_as_images(tmp_path, monkeypatch, epochs):
    settings = *FROZEN, f"trainer.max_epochs={epochs}", "trainer.monitor=loss"
    cached = train_tiny(tmp_path / "cached", *settings)
    assert any(cache_folder("features").iterdir())

    def same_views_as_images(self, rows, seeds):
        images = datamodule.Images(datamodule.ImageCache(rows, self.preprocessing), self.augmentation, self.image_size)
        return (lambda row, seed: images(row, seeds[(seed or 0) % len(seeds)])) if self._epoch < 4 else images

    monkeypatch.setattr(datamodule.LesionDataModule, "_inputs", same_views_as_images)
    direct = train_tiny(tmp_path / "direct", *settings)
    np.testing.assert_allclose(cached.history, direct.history, atol=1e-3)
    np.testing.assert_allclose(cached.predictions.probabilities, direct.predictions.probabilities, atol=1e-3)


def test_another_head_or_loss_reuses_the_features_and_other_weights_do_not(tmp_path, images_seen):
    settings = *FROZEN, "trainer.max_epochs=4"
    train_tiny(tmp_path, *settings)
    first, files = images_seen.pop("images"), len(list(cache_folder("features").iterdir()))
    train_tiny(tmp_path, *settings, "loss=focal", "fusion=metadata_concat")
    assert images_seen["images"] < first / 8
    assert len(list(cache_folder("features").iterdir())) == files
    train_tiny(tmp_path, *settings, "seed=1")  # random weights follow the seed
    assert len(list(cache_folder("features").iterdir())) == 2 * files


def test_a_truncated_feature_file_is_computed_again(tmp_path):
    settings = *FROZEN, "trainer.max_epochs=4"
    whole = train_tiny(tmp_path / "first", *settings)
    for file in cache_folder("features").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    again = train_tiny(tmp_path / "second", *settings)
    np.testing.assert_array_equal(again.predictions.probabilities, whole.predictions.probabilities)
