"""A folder of results that is written anew each time, and never at the cost of a file that we did not write."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from skinlab.errors import UserError, some
from skinlab.files import replacing, write_text

Content = str | bytes | Callable[[Path], None]
"""A file's text or bytes, or a function that writes it."""


class OutputFolder:
    def __init__(self, folder: Path, inputs: Sequence[Path]) -> None:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"--out {folder} is a file. Name a folder.")
        self.folder, self._list = folder, folder / ".written-by-skinlab"
        names = self._list.read_text(encoding="utf-8").splitlines() if self._list.exists() else []
        self._earlier = {name for name in names if folder.resolve() in (folder / name).resolve().parents}
        given = {path.expanduser().resolve() for path in inputs}
        if lost := [name for name in self._earlier if (folder / name).resolve() in given]:
            raise UserError(
                f"Writing to {folder} would replace {lost[0]}, which is being compared. Choose another --out."
            )

    def write(self, files: Mapping[str, Content]) -> None:
        """Removes what the last time left, so that no stale table stands beside the new ones."""
        if foreign := [name for name in files if name not in self._earlier and (self.folder / name).exists()]:
            raise UserError(f"{self.folder} already holds {some(foreign)}, which would be lost. Choose another --out.")
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in self._earlier:
            (self.folder / name).unlink(missing_ok=True)
        write_text(self._list, "\n".join(files))
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(exist_ok=True)
            if callable(content):
                content(path)
            else:
                with replacing(path) as scratch:
                    scratch.write_bytes(content.encode() if isinstance(content, str) else content)
