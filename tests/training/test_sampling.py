import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skinlab.training.sampling import EpochSampler

class_sizes = st.lists(st.integers(0, 200), min_size=2, max_size=6).filter(any)


def targets_for(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def rows_of(sampler, epoch=0):
    sampler.set_epoch(epoch)
    return [row for row, _ in sampler]


@given(class_sizes)
def test_shuffling_draws_each_image_once(sizes):
    sampler = EpochSampler(targets_for(sizes), seed=0, sampling="shuffle")
    assert sorted(rows_of(sampler)) == list(range(sum(sizes)))
    np.testing.assert_allclose(sampler.class_counts(len(sizes)), sizes)


@given(class_sizes)
def test_balancing_evens_out_the_classes_and_tells_the_loss_so(sizes):
    targets = targets_for(sizes)
    sampler = EpochSampler(targets, seed=0, sampling="balanced")
    drawn = np.bincount(targets[rows_of(sampler)], minlength=len(sizes))
    even = (np.array(sizes) > 0) * sum(sizes) / np.count_nonzero(sizes)
    assert drawn.sum() == sum(sizes)
    assert np.abs(drawn - even).max() < len(sizes)
    np.testing.assert_allclose(sampler.class_counts(len(sizes)), even)


def test_balancing_repeats_evenly_and_reaches_all_of_a_large_class():
    sampler = EpochSampler(targets_for([90, 10]), seed=0, sampling="balanced")
    times = np.bincount(rows_of(sampler), minlength=100)
    assert (times[:90].max(), set(times[90:])) == (1, {5})
    assert len({row for epoch in range(15) for row in rows_of(sampler, epoch)}) == 100
    assert len({seed for _, seed in sampler}) == 100  # a repeated image is augmented anew


def test_the_order_depends_on_seed_and_epoch_alone():
    def orders():
        samplers = [EpochSampler(targets_for([20, 20]), seed, sampling="shuffle") for seed in (0, 1)]
        return [tuple(rows_of(sampler, epoch)) for sampler in samplers for epoch in (0, 1)]

    assert orders() == orders()
    assert len(set(orders())) == 4


def test_a_lesion_counts_once_and_a_class_by_the_root_of_its_lesions():
    # 81 nevi with one image each, and 9 melanomas, of which one has 11 images.
    targets, lesions = targets_for([81, 19]), np.minimum(np.arange(100), 89)
    sampler = EpochSampler(targets, 0, "lesions", lesions)
    np.testing.assert_allclose(sampler.class_counts(2), [75, 25])
    drawn = np.bincount([lesions[row] for epoch in range(200) for row in rows_of(sampler, epoch)]) / 200
    np.testing.assert_allclose(drawn, [75 / 81] * 81 + [25 / 9] * 9, rtol=0.15)


@given(class_sizes)
def test_drawing_by_lesion_keeps_each_image_within_one_of_its_share(sizes):
    targets = targets_for(sizes)
    sampler = EpochSampler(targets, 0, "lesions")
    expected = np.divide(sampler.class_counts(len(sizes)), np.maximum(sizes, 1))[targets]
    assert np.abs(np.bincount(rows_of(sampler), minlength=len(targets)) - expected).max() < 1
