"""Brings a release into the cache. Whatever has arrived survives a break."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from skinlab.data.downloading.fetching import Fetcher, FetchError, Gone, size_of
from skinlab.data.downloading.release import Release, SingleImages, WrongFile
from skinlab.errors import UserError, some
from skinlab.files import cache_folder, write_text
from skinlab.terminal import progress, say

_MEGABYTE = 10**6
_AT_A_TIME = 4
_MOST_GONE = 0.05
"""Beyond this share of missing images, the address is more likely wrong than the images withdrawn."""
_JPEG_START = b"\xff\xd8"


@dataclass(frozen=True)
class Download:
    release: Release
    mirror: str | None = None
    """An address that serves each file under its name, and single images under `images/`."""
    accepts_gaps: bool = False
    fetcher: Fetcher = field(default_factory=Fetcher)

    @cached_property
    def folder(self) -> Path:
        return cache_folder("downloads", self.release.name)

    @property
    def gone_file(self) -> Path:
        return self.folder / "gone.txt"

    def gone(self) -> list[str]:
        """The single images that the server no longer has."""
        return self.gone_file.read_text(encoding="utf-8").split() if self.gone_file.exists() else []

    def complete(self) -> None:
        lock = FileLock(self.folder / ".lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another process that is downloading {self.release.name}.")
            held = lock.acquire()
        with held:
            self._announce()
            try:
                for name in self.release.files:
                    self._complete_file(name)
                if self.release.single_images:
                    self._complete_images(self.release.single_images)
            except FetchError as error:
                raise UserError(self._by_hand(error)) from None

    def _url(self, name: str) -> str:
        own = None if self.mirror else self.release.files[name].url
        return own or f"{(self.mirror or self.release.base).rstrip('/')}/{name}"

    def _image_url(self, images: SingleImages, image: str) -> str:
        return f"{self.mirror.rstrip('/') + '/images' if self.mirror else images.base}/{image}.jpg"

    def _unpacked(self, name: str) -> Path:
        return self.folder / name.removesuffix(".zip")

    def _absent_files(self) -> list[str]:
        names = self.release.files
        return [name for name in names if not (self._unpacked(name).exists() or (self.folder / name).exists())]

    def _absent_images(self, images: SingleImages) -> tuple[list[str], int]:
        """And how many there are in all."""
        ids = pd.read_csv(self.folder / images.table, dtype=str)[images.column]
        settled = {path.stem for path in (self.folder / "images").glob("*.jpg")} | set(self.gone())
        return [image for image in ids if image not in settled], len(ids)

    def _announce(self) -> None:
        """Before the first byte: the size and the licence, and whether the disk has room."""
        files, absent = self.release.files, self._absent_files()
        left = sum(
            max(files[name].megabytes * _MEGABYTE - size_of(_unfinished(self.folder / name)), 0) for name in absent
        )
        if images := self.release.single_images:
            if images.table in absent:
                share = 1.0
            else:
                self._complete_file(images.table)
                wanted, total = self._absent_images(images)
                share, absent = len(wanted) / total, absent + wanted
            left += share * images.megabytes * _MEGABYTE
        if not absent:
            return
        say(f"Downloading {self.release.name}, about {_size(left)}, to {self.folder}. Licence: {self.release.licence}.")
        # An archive and its content lie side by side for a moment.
        needed = left + _MEGABYTE * max((files[name].megabytes for name in self._absent_files()), default=0)
        if (free := shutil.disk_usage(self.folder).free) < needed:
            raise UserError(
                f"{self.release.name} needs {_size(needed)} in {self.folder}, which has {_size(free)} free. Make "
                "room, set SKINLAB_CACHE to a folder on another disk, or pass data.root=FOLDER if you have the data."
            )

    def _complete_file(self, name: str) -> None:
        file, path, is_archive = self.release.files[name], self.folder / name, name.endswith(".zip")
        if is_archive and self._unpacked(name).exists():
            return
        source = path if path.exists() else self._fetched(name)
        try:
            if is_archive:
                say(f"Unpacking {name}.")
                file.unpack(source, self._unpacked(name))
            else:
                file.check_table(source)
                source.replace(path)
        except WrongFile as error:
            if source == path:
                raise UserError(f"{path} {error}. Delete it, or replace it with {self._url(name)}") from None
            source.unlink()
            raise FetchError(f"{self._url(name)} {error}, so it was discarded") from None
        _unfinished(path).unlink(missing_ok=True)

    def _fetched(self, name: str) -> Path:
        path, total = _unfinished(self.folder / name), round(self.release.files[name].megabytes)
        shown = min(size_of(path) // _MEGABYTE, total)
        with progress(f"{name} (MB)", total, shown) as advance:

            def arrived() -> None:
                nonlocal shown
                now = min(size_of(path) // _MEGABYTE, total)
                advance(now - shown)
                shown = now

            self.fetcher.fetch(self._url(name), path, arrived)
        return path

    def _complete_images(self, images: SingleImages) -> None:
        wanted, total = self._absent_images(images)
        (self.folder / "images").mkdir(exist_ok=True)
        gone = self.gone()
        pool = ThreadPoolExecutor(_AT_A_TIME)
        try:
            with progress("Downloading images", total, total - len(wanted)) as advance:
                for image, served in zip(wanted, pool.map(partial(self._fetch_image, images), wanted), strict=True):
                    advance()
                    if not served:
                        gone.append(image)
                        self._refuse_many(gone, total)
        finally:
            pool.shutdown(cancel_futures=True)
        if gone and wanted:
            write_text(self.gone_file, "".join(f"{image}\n" for image in gone))

    def _fetch_image(self, images: SingleImages, image: str) -> bool:
        """False if the image is gone."""
        url, path = self._image_url(images, image), self.folder / "images" / f"{image}.jpg"
        try:
            self.fetcher.fetch(url, _unfinished(path))
        except Gone:
            return False
        if not _unfinished(path).read_bytes().startswith(_JPEG_START):  # such as a network's login page
            _unfinished(path).unlink()
            raise FetchError(f"{url} is not a JPEG image")
        _unfinished(path).replace(path)
        return True

    def _refuse_many(self, gone: Sequence[str], total: int) -> None:
        if len(gone) > _MOST_GONE * total and not self.accepts_gaps:
            raise FetchError(
                f"the server lacks over {_MOST_GONE:.0%} of the images ({some(gone, 3)}), so the address may have "
                "changed. data.missing_images=drop goes on without them"
            )

    def _by_hand(self, error: FetchError) -> str:
        lines = [f"  {name} from {self._url(name)}" for name in self._absent_files()]
        if images := self.release.single_images:
            lines.append(f"  images/ID.jpg from {self._image_url(images, 'ID')}, for each ID in {images.table}")
        return "\n".join(
            [
                f"{self.release.name} could not be downloaded: {error}.",
                f"The same command continues from here. Or put these files into {self.folder}:",
                *lines,
                "If you have the data already, pass data.root=FOLDER. For another server, pass data.mirror=URL.",
            ]
        )


def _unfinished(path: Path) -> Path:
    return path.with_name(f".{path.name}.download")


def _size(size: float) -> str:
    return f"{size / 10**9:.1f} GB" if size >= 10**9 else f"{size / _MEGABYTE:.0f} MB"
