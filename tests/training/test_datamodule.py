import numpy as np
import pytest
import torch

from skinlab.data import DemoData, GroupedSplit
from skinlab.errors import UserError
from skinlab.preprocessing import Preprocessing
from skinlab.training import Augmentation, LesionDataModule

NOISY = {"HorizontalFlip": {"p": 0.5}, "Affine": {"rotate": [-60, 60], "p": 1}, "GaussNoise": {"p": 1}}
PREPROCESSING = Preprocessing(size=16)
pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork:DeprecationWarning")


@pytest.fixture(scope="module")
def cohort():
    return GroupedSplit()(DemoData(images=60).read())


def data_for(cohort, transforms=NOISY, **settings):
    settings = {"image_size": 16, "batch_size": 8, "workers": 0} | settings
    return LesionDataModule(cohort, PREPROCESSING, Augmentation(transforms), **settings)


def joined(loader):
    return [torch.cat(column) for column in zip(*loader, strict=True)]


def two_epochs(data):
    loader, epochs = data.train_dataloader(), []
    for epoch in range(2):
        loader.sampler.set_epoch(epoch)
        epochs.append(joined(loader))
    return epochs


def distinct_images(*epochs):
    return len(torch.cat([images for images, _, _ in epochs]).unique(dim=0))


@pytest.mark.parametrize("sampling", ["shuffle", "balanced"])
def test_batches_are_the_same_with_any_workers_and_new_in_each_epoch(cohort, sampling):
    alone, with_workers = (two_epochs(data_for(cohort, workers=workers, sampling=sampling)) for workers in (0, 2))
    torch.testing.assert_close(alone, with_workers, rtol=0, atol=0)
    other_seed = two_epochs(data_for(cohort, seed=1, sampling=sampling))
    assert distinct_images(*alone, *other_seed) == 4 * len(alone[0][0])


def test_held_out_images_come_once_in_order_and_unchanged(cohort):
    data = data_for(cohort, sampling="balanced")
    for loader, rows in (data.val_dataloader(), cohort.part("val")), (data.predict_dataloader(), data.held_out):
        images, metadata, targets = joined(loader)
        np.testing.assert_array_equal(images.permute(0, 2, 3, 1), [PREPROCESSING(path) for path in rows["path"]])
        np.testing.assert_array_equal(metadata, data.metadata(rows))
        assert [cohort.classes[target] for target in targets] == rows["label"].tolist()


def test_training_draws_only_training_images_with_their_own_label_and_metadata(cohort):
    data, rows = data_for(cohort, {}, sampling="balanced"), cohort.part("train")
    expected = {
        (PREPROCESSING(path).tobytes(), values.tobytes(), label)
        for path, values, label in zip(rows["path"], data.metadata(rows), rows["label"], strict=True)
    }
    drawn = {
        (image.permute(1, 2, 0).numpy().tobytes(), values.numpy().tobytes(), cohort.classes[target])
        for image, values, target in zip(*joined(data.train_dataloader()), strict=True)
    }
    assert drawn
    assert drawn <= expected


def test_batches_travel_as_uint8_with_channels_last(cohort):
    images, _, _ = next(iter(data_for(cohort).train_dataloader()))
    assert (images.shape, images.dtype) == ((8, 3, 16, 16), torch.uint8)
    assert images.is_contiguous(memory_format=torch.channels_last)


def test_class_counts_are_those_of_the_training_split(cohort):
    assert data_for(cohort, sampling="shuffle").class_counts == cohort.counts()["train"].tolist()


def test_a_cohort_must_be_split_first():
    with pytest.raises(UserError, match="no split yet"):
        LesionDataModule(DemoData(images=60).read())
