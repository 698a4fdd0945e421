"""Duplicates from the pixels alone: embeddings propose pairs, and laying one image over the other confirms them."""

from collections.abc import Sequence
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skinlab import preprocessing
from skinlab.audit import embeddings, features, matching, neighbours
from skinlab.audit.embeddings import Embedder, NetworkEmbedder, RingEmbedder
from skinlab.audit.features import Features
from skinlab.audit.store import Store, chunks
from skinlab.data.images import on_all_cores
from skinlab.errors import UserError
from skinlab.files import digest, source_digest
from skinlab.terminal import progress

MAX_IMAGES = 1_000_000
CONFIRMED, POSSIBLE = 0.15, 0.02
"""A possible pair is worth keeping together, which costs nothing, but is no ground for an alarm."""
_MOST_CANDIDATES = 32


class DuplicateFinder:
    """Reads each distinct file once, and keeps all its work in the cache by the file's content."""

    def __init__(self, table: pd.DataFrame) -> None:
        if len(table) > MAX_IMAGES:
            raise UserError(f"The audit takes up to {MAX_IMAGES:,} images, not {len(table):,}. Pass data.limit=N.")
        self.table = table
        # Sorted by content, so that renaming files changes neither the search nor its key in the cache.
        self.files = table.drop_duplicates("content").sort_values("content")
        self.contents: list[str] = self.files["content"].tolist()
        self.features = self._store("features")
        self._extract()

    def image_sizes(self) -> pd.DataFrame:
        """The `width` and `height` of each row of the table."""
        sizes = [(image.width, image.height) for image in map(Features, self.features.get(self.table["content"]))]
        return pd.DataFrame(sizes, self.table.index, ["width", "height"])

    def pairs(self, network: NetworkEmbedder | None) -> pd.DataFrame:
        """`image_a`, `image_b`, `similarity` and `kind` of each pair that is at least possible, likeliest first."""
        compared = self.compared([RingEmbedder(), network] if network else [RingEmbedder()])
        found, ids = compared[compared["similarity"] >= POSSIBLE].round(3), self.files["image_id"].to_numpy()
        kinds = np.select([found["is_copy"], found["similarity"] >= CONFIRMED], ["copy", "same skin"], "possible")
        first = self.table.groupby("content")["image_id"].transform("first")
        twins = np.column_stack([first, self.table["image_id"]])[first != self.table["image_id"]]
        ends = np.sort(np.concatenate([twins, ids[found[["a", "b"]]]]))
        pairs = pd.DataFrame(ends, columns=["image_a", "image_b"], dtype=str).assign(
            similarity=[1.0] * len(twins) + found["similarity"].clip(upper=0.999).tolist(),
            kind=["identical file"] * len(twins) + kinds.tolist(),
        )
        return pairs.sort_values(["similarity", "image_a", "image_b"], ascending=[False, True, True], ignore_index=True)

    def compared(self, embedders: Sequence[Embedder]) -> pd.DataFrame:
        """Every pair that was tried, as positions `a` and `b` in `files`, with its `similarity` and `is_copy`."""
        rankings = [(self._nearest(embedder), embedder.candidates) for embedder in embedders]
        images = len(self.contents)
        partners, tried = np.zeros(images, int), np.empty(0, np.int64)
        matches: list[tuple[float, bool]] = []
        while True:
            # Each confirmed partner earns one more candidate, so many views of a lesion do not hide a further one.
            proposed = [_first(nearest, candidates + partners) for nearest, candidates in rankings]
            new = np.setdiff1d(np.concatenate(proposed), tried)
            if not len(new):
                break
            ends = np.column_stack(np.divmod(new, images))
            results = self._compare(ends)
            partners += np.bincount(ends[[result[0] >= CONFIRMED for result in results]].ravel(), minlength=images)
            tried = np.concatenate([tried, new])
            matches += results
        table = pd.DataFrame(matches, columns=["similarity", "is_copy"]).astype({"similarity": float, "is_copy": bool})
        return table.assign(a=tried // images, b=tried % images)

    def embeddings(self, embedder: Embedder) -> NDArray:
        store = self._store(embedder.name, embeddings.__file__, identity=embedder.identity)
        new = store.missing(self.contents)
        with progress(f"Embedding images ({embedder.name})", len(new)) as advance:
            for chunk in chunks(new, 32):
                keys = [self.contents[position] for position in chunk]
                vectors = embedder([Features(record) for record in self.features.get(keys)])
                store.put(keys, (views.astype(np.float16).tobytes() for views in vectors))
                advance(len(chunk))
        stored = np.frombuffer(bytearray().join(store.get(self.contents)), np.float16)
        return stored.reshape(len(self.contents), embedder.views, -1)

    @staticmethod
    def _store(name: str, *code: str, identity: str = "") -> Store:
        decoding = (Path(preprocessing.__file__).with_name(name) for name in ("decode.py", "pixels.py"))
        files = [*decoding, *map(Path, [features.__file__, *code])]
        return Store.of(name, identity, *map(source_digest, files))

    def _extract(self) -> None:
        paths = self.files["path"].tolist()

        def extract(position: int) -> bytes:
            file = Path(paths[position]).read_bytes()
            if digest(file) != self.contents[position]:
                raise UserError(f"{paths[position]} changed during the audit. Run the command again.")
            return features.extract(file)

        new = self.features.missing(self.contents)
        with progress("Finding keypoints", len(new)) as advance:
            for chunk in chunks(new, 128):
                self.features.put([self.contents[position] for position in chunk], on_all_cores(extract, chunk))
                advance(len(chunk))

    def _nearest(self, embedder: Embedder) -> NDArray:
        store = self._store("nearest", embeddings.__file__, neighbours.__file__, identity=embedder.identity)
        key = [digest([_MOST_CANDIDATES, self.contents])]
        if store.missing(key):
            store.put(key, [neighbours.nearest_images(self.embeddings(embedder), _MOST_CANDIDATES).tobytes()])
        (stored,) = store.get(key)
        return np.frombuffer(stored, np.int32).reshape(len(self.contents), -1)

    def _compare(self, ends: NDArray) -> list[tuple[float, bool]]:
        store = self._store("matches", matching.__file__)
        keys = [f"{self.contents[a]} {self.contents[b]}" for a, b in ends.tolist()]
        new = store.missing(keys)
        batches = [[keys[position] for position in chunk] for chunk in chunks(new, 512)]
        # Processes, as small arrays keep Python's lock busy. Starting one costs about as much as a few batches.
        workers = joblib.Parallel(min(joblib.cpu_count(), 1 + len(batches) // 16), return_as="generator")
        with progress("Comparing pairs", len(new)) as advance:
            results = workers(joblib.delayed(matching.compare_stored)(self.features, batch) for batch in batches)
            for batch, matches in zip(batches, results, strict=True):
                store.put(batch, matches)
                advance(len(batch))
        return [matching.RECORD.unpack(value) for value in store.get(keys)]


def _first(nearest: NDArray, counts: NDArray) -> NDArray:
    """Each image paired with its first `counts` neighbours. A pair is the number `lower * images + higher`."""
    image, rank = np.nonzero((np.arange(nearest.shape[1]) < counts[:, None]) & (nearest >= 0))
    other = nearest[image, rank]
    return np.minimum(image, other) * len(nearest) + np.maximum(image, other)
