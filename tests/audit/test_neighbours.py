import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

from skinlab.audit import neighbours
from skinlab.audit.neighbours import nearest_images


def test_the_search_in_blocks_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK", 64)
    embeddings = np.random.default_rng(0).normal(size=(300, 1, 16)).astype(np.float32)
    whitened = neighbours._whitened(torch.from_numpy(embeddings[:, 0])).numpy()
    expected = NearestNeighbors(n_neighbors=5).fit(whitened).kneighbors(return_distance=False)
    assert (nearest_images(embeddings, 5) == expected).all()


@given(st.integers(1, 12), st.integers(1, 3), st.integers(1, 15), st.booleans())
def test_neighbours_are_distinct_other_images(images, views, count, all_equal):
    embeddings = np.random.default_rng(0).normal(size=(images, views, 8)).astype(np.float16) * (not all_equal)
    for image, row in enumerate(nearest_images(embeddings, count)):
        found = row[row >= 0].tolist()
        assert len(set(found)) == len(found) >= min(images - 1, count // views)
        assert set(found) <= set(range(images)) - {image}


def test_a_large_set_is_searched_in_part_and_partners_are_still_found(monkeypatch):
    monkeypatch.setattr(neighbours, "_CELL", 50)
    random = np.random.default_rng(0)
    embeddings = random.normal(size=(2000, 2, 32)).astype(np.float32)
    embeddings[1000:, 0] = embeddings[:1000, 1] + 0.2 * random.normal(size=(1000, 32))
    assert (nearest_images(embeddings, 4, cells_searched=8)[:1000, 0] == np.arange(1000, 2000)).mean() > 0.99

    def comparisons(count):
        cells = neighbours._cells(neighbours._whitened(torch.from_numpy(random.normal(size=(count, 32)))), 8)
        return sum(len(members) * len(visitors) for members, visitors in cells)

    assert comparisons(10_000) < 12 * comparisons(1_000)
