"""What a publisher offers for download, and the checks that a file is the one described."""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from skinlab.settings import Settings


class WrongFile(Exception):
    """The message completes a sentence that starts with the file's name."""


class File(Settings):
    """A table or a zip archive. Each fact that is given is checked."""

    url: str | None = None
    """Where it is not the release's `base` followed by the file's name."""
    megabytes: float = 0
    checksum: str | None = None
    """`md5:HEX` or `sha256:HEX`."""
    images: int | None = None
    rows: int | None = None
    header: bool = True

    def check_table(self, path: Path) -> None:
        self._check_digest(path)
        self._check_rows([path.read_bytes()])

    def unpack(self, path: Path, folder: Path) -> None:
        """`folder` appears only once it is whole."""
        self._check_digest(path)
        scratch = folder.with_name(f".{folder.name}.unpacking")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(scratch, self._checked_members(archive))
            scratch.rename(folder)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise WrongFile(f"is not a whole zip archive ({error})") from None
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _checked_members(self, archive: zipfile.ZipFile) -> list[str]:
        # Windows' rules know both separators, and drive letters.
        paths = {name: PureWindowsPath(name) for name in archive.namelist()}
        for name, path in paths.items():
            if path.anchor or ".." in path.parts:
                raise WrongFile(f"holds {name!r}, which would be unpacked outside its folder")
        members = [name for name, path in paths.items() if not path.name.startswith("._")]
        images = sum(name.lower().endswith(".jpg") for name in members)
        if self.images not in (None, images):
            raise WrongFile(f"holds {images:,} images instead of {self.images:,}")
        self._check_rows(archive.read(name) for name in members if name.lower().endswith(".csv"))
        return members

    def _check_digest(self, path: Path) -> None:
        if self.checksum:
            algorithm, _, expected = self.checksum.partition(":")
            with path.open("rb") as file:
                found = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()
            if found != expected:
                raise WrongFile(f"has the {algorithm} checksum {found} instead of {expected}")

    def _check_rows(self, tables: Iterable[bytes]) -> None:
        if self.rows is not None:
            rows = sum(sum(bool(line.strip()) for line in table.splitlines()) - self.header for table in tables)
            if rows != self.rows:
                raise WrongFile(f"has {rows:,} rows instead of {self.rows:,}")


class SingleImages(Settings):
    """Images that are fetched one by one, as `base/ID.jpg`."""

    base: str
    table: str
    column: str
    """Of the table, with the ids."""
    megabytes: float


class Release(Settings):
    name: str
    """Of its `data` option, and of its folder in the cache."""
    format: str
    licence: str
    base: str = ""
    files: dict[str, File]
    single_images: SingleImages | None = None
