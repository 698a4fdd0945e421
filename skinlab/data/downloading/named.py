"""A public data set that downloads itself on first use."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import HttpUrl

from skinlab.data.cohort import Cohort
from skinlab.data.downloading.download import Download
from skinlab.data.downloading.release import Release
from skinlab.data.reading.local import LocalData
from skinlab.errors import UserError, some


class NamedData(LocalData):
    root: Path | None = None  # type: ignore[assignment]
    """A folder to read in place of downloading."""
    mirror: HttpUrl | None = None
    release: Release

    def read(self, needs_metadata: bool = False) -> Cohort:
        if self.root and self.mirror:
            raise UserError("data.mirror has no effect, because data.root is read in place of downloading. Remove one.")
        if self.root:
            return self._read_folder(needs_metadata)
        download = Download(self.release, str(self.mirror or ""), accepts_gaps=self.missing_images == "drop")
        download.complete()
        if not (gone := download.gone()):
            return self._read_folder(needs_metadata, root=download.folder)
        return self._read_folder(needs_metadata, root=download.folder, missing_images="drop").noting(
            f"{len(gone):,} image(s) are gone from the server and left out ({some(gone, 3)}). "
            f"{download.gone_file} lists them; delete it to ask for them again."
        )

    def _read_folder(self, needs_metadata: bool, **changes: Any) -> Cohort:
        settings = {name: getattr(self, name) for name in LocalData.model_fields} | changes
        cohort = LocalData(**settings).read(needs_metadata)
        if cohort.name != self.release.format:
            raise UserError(
                f"data={self.release.name} expects {self.release.format}, but {settings['root']} holds another data "
                f"set ({cohort.name}). Point data.root at the right folder, or pass data=local."
            )
        return replace(cohort, licence=cohort.licence or self.release.licence)
