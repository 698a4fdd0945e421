"""Preprocessed pixels, computed once per image and shared by every run.

Each preprocessing key has a folder of shards. A shard holds the content digests of its images and then
their raw pixels. It gets its name only when whole, so an interrupted build loses at most one shard.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from skinlab.data.images import on_all_cores
from skinlab.errors import UserError
from skinlab.files import cache_folder, digest, remove_partial_files, replacing
from skinlab.preprocessing import Preprocessing
from skinlab.preprocessing.pixels import Rgb
from skinlab.terminal import progress

_IMAGES_PER_SHARD = 512


class ImageCache:
    """`cache[i]` is the image of the table's row `i`. Creating the cache computes what is not yet on disk."""

    def __init__(self, table: pd.DataFrame, preprocessing: Preprocessing) -> None:
        self.folder = cache_folder("images", preprocessing.key)
        self.shape = preprocessing.size, preprocessing.size, 3
        self.image_bytes = int(np.prod(self.shape))
        stored = self._stored()
        if not stored.keys() >= set(table["content"]):
            with FileLock(self.folder / ".lock"):
                remove_partial_files(self.folder)
                self._build(table[~table["content"].isin(self._stored())], preprocessing)
            stored = self._stored()
        # Arrays, because forked loader workers would slowly copy a list of Python objects.
        self.shard_of_row = np.array([stored[content][0] for content in table["content"]], dtype="S")
        self.offset_of_row = np.array([stored[content][1] for content in table["content"]])

    def __len__(self) -> int:
        return len(self.offset_of_row)

    def __getitem__(self, row: int) -> Rgb:
        # Read rather than mapped: mapped pages would count as this process's memory.
        shard = self.folder / self.shard_of_row[row].decode()
        return np.fromfile(shard, np.uint8, self.image_bytes, offset=self.offset_of_row[row]).reshape(self.shape)

    def _stored(self) -> dict[str, tuple[str, int]]:
        """Each content digest's shard and offset. A shard that was damaged later is passed over."""
        stored = {}
        for shard in self.folder.glob("*.shard"):
            with shard.open("rb") as file, suppress(ValueError, EOFError):
                contents, start = np.load(file), file.tell()
                if shard.stat().st_size == start + len(contents) * self.image_bytes:
                    for position, content in enumerate(contents.tolist()):
                        stored[content] = shard.name, start + position * self.image_bytes
        return stored

    def _build(self, table: pd.DataFrame, preprocessing: Preprocessing) -> None:
        files = list(dict(zip(table["content"], table["path"], strict=True)).items())
        files.sort(key=lambda file: -Path(file[1]).stat().st_size)  # no core is left alone with a large one at the end
        needed, free = len(files) * self.image_bytes, shutil.disk_usage(self.folder).free
        if needed > free:
            raise UserError(
                f"The image cache needs {needed / 1e9:.2f} GB, and {self.folder} has {free / 1e9:.2f} GB free. "
                "Free some space, set SKINLAB_CACHE to another disk, or lower cache_size."
            )

        def prepare(file: Sequence[str]) -> Rgb:
            content, path = file
            data = Path(path).read_bytes()
            if digest(data) != content:
                raise UserError(f"{path} changed while it was being read. Run the command again.")
            return preprocessing(data)

        with progress("Preprocessing images", len(files)) as advance:
            for start in range(0, len(files), _IMAGES_PER_SHARD):
                chunk = files[start : start + _IMAGES_PER_SHARD]
                contents = [content for content, _ in chunk]
                with (
                    replacing(self.folder / f"{digest(contents)}.shard") as scratch,
                    scratch.open("wb") as file,
                ):
                    np.save(file, np.array(contents))
                    for pixels in on_all_cores(prepare, chunk):
                        file.write(pixels.tobytes())
                        advance()
