"""Images' ids, and the check that their files decode."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import joblib
import pandas as pd

from skinlab.data.vocabulary import isic_id
from skinlab.errors import UserError
from skinlab.files import cache_folder, digest
from skinlab.preprocessing import UnreadableImage, decode
from skinlab.preprocessing.decode import IMAGE_SUFFIXES
from skinlab.terminal import progress

_SUFFIXES = tuple(sorted(IMAGE_SUFFIXES))
_ENDING = re.compile(rf"({'|'.join(map(re.escape, _SUFFIXES))}|\.dcm)$", re.IGNORECASE)
_CHUNK = 256
Item = TypeVar("Item")
Result = TypeVar("Result")


def is_image(file: str) -> bool:
    return file.lower().endswith(_SUFFIXES)


def without_ending(name: str) -> str:
    return _ENDING.sub("", name) if "." in name[-5:] else name


def image_ids(names: pd.Series) -> pd.Series:
    ids = [without_ending(name.replace("\\", "/").removeprefix("./")) for name in names.to_numpy()]
    ids = ["ISIC_" + name[5:] if name[:5].upper() == "ISIC_" else name for name in ids]
    return pd.Series(ids, names.index, dtype=str)


def image_keys(ids: pd.Series) -> pd.Series:
    """Equal for the ids of one image in different tables."""
    return pd.Series([isic_id(name) or name.casefold() for name in ids.to_numpy()], ids.index, dtype=str)


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """In order, and a chunk at a time, so that memory stays flat. The image libraries release the GIL."""
    pool = ThreadPoolExecutor(joblib.cpu_count())
    try:
        for start in range(0, len(items), _CHUNK):
            yield from pool.map(work, items[start : start + _CHUNK])
    finally:
        pool.shutdown(cancel_futures=True)


def inspect_images(paths: pd.Series) -> pd.DataFrame:
    """For each path its `content` digest, or the `fault` that keeps it from decoding.

    Sound files are remembered by path, size and times, so only new and edited ones are read again.
    """
    stamps = {path: _stamp(path) for path in paths.unique()}
    memory = cache_folder() / "files.sqlite"
    try:
        with closing(sqlite3.connect(memory, timeout=600)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, content TEXT)")
            results = _recall(database, stamps)
            new = [path for path in stamps if path not in results]
            with progress("Checking images", len(new)) as advance:
                for path, result in zip(new, on_all_cores(_inspect, new), strict=True):
                    results[path] = result
                    advance()
            sound = [(os.fsencode(path), stamps[path], results[path][0]) for path in new if results[path][0]]
            with database:
                database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", sound)
    except sqlite3.Error as error:
        raise UserError(f"{memory}: {error}. Free some disk space, or delete that file.") from None
    return pd.DataFrame([results[path] for path in paths], paths.index, ["content", "fault"], dtype=str)


def _recall(database: sqlite3.Connection, stamps: dict[str, str]) -> dict[str, tuple[str, str]]:
    query = "SELECT content FROM files WHERE path = ? AND stamp = ?"
    rows = {path: database.execute(query, (os.fsencode(path), stamp)).fetchone() for path, stamp in stamps.items()}
    return {path: (row[0], "") for path, row in rows.items() if row}


def _stamp(path: str) -> str:
    try:
        status = Path(path).stat()
    except OSError:
        return ""
    # The change time catches an edit that kept the size and restored the modification time.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _inspect(path: str) -> tuple[str, str]:
    try:
        data = Path(path).read_bytes()
        decode(data, short_side=1)
    except (OSError, UnreadableImage) as error:
        return "", str(error)
    return digest(data), ""
