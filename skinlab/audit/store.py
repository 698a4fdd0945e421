"""Work that a later audit reuses."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from skinlab.errors import UserError
from skinlab.files import cache_folder, digest


@dataclass(frozen=True)
class Store:
    """Bytes by key. Each `put` is kept at once, so an interrupted audit continues."""

    file: Path

    @classmethod
    def of(cls, name: str, *recipe: str) -> Self:
        """`recipe` is all that the values depend on, besides their keys."""
        return cls(cache_folder("audit") / f"{name}-{digest(recipe)[:12]}.sqlite")

    def missing(self, keys: Sequence[str]) -> list[int]:
        """The positions of the keys that have no value yet."""
        with self._opened() as database:
            query = "SELECT 1 FROM work WHERE key = ?"
            return [position for position, key in enumerate(keys) if not database.execute(query, [key]).fetchone()]

    def get(self, keys: Iterable[str]) -> Iterator[bytes]:
        with self._opened() as database:
            for key in keys:
                yield database.execute("SELECT value FROM work WHERE key = ?", [key]).fetchone()[0]

    def put(self, keys: Iterable[str], values: Iterable[bytes]) -> None:
        rows = list(zip(keys, values, strict=True))  # computed first, so that the lock is held briefly
        with self._opened() as database, database:
            database.executemany("INSERT OR REPLACE INTO work VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, timeout=600)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, value BLOB)")
                yield database
        except sqlite3.Error as error:
            raise UserError(
                f"{self.file}: {error}. Free some disk space, or run `skinlab cache --clear audit`."
            ) from None


def chunks(items: Sequence[int], size: int) -> list[Sequence[int]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
