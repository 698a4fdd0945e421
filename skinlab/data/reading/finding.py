"""From the names in a table to files."""

import filecmp
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from skinlab.data.images import is_image, without_ending
from skinlab.data.vocabulary import WHOLE_NUMBER, isic_id


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace("\\", "/")


def _stem(name: str) -> str:
    return without_ending(_folded(name).rpartition("/")[2])


class ImageFinder:
    """Matches a name such as `IMG_1`, `img_1.JPG` or `patient 7/IMG_1.jpg` to files at any depth."""

    def __init__(self, root: Path, files: Sequence[str]) -> None:
        self.root = root
        self.dicom = {_stem(file) for file in files if file.lower().endswith(".dcm")}
        self.by_stem: dict[str, list[str]] = defaultdict(list)
        for file in filter(is_image, files):
            self.by_stem[_stem(file)].append(file)

    @cached_property
    def _by_folder(self) -> dict[tuple[str, str], list[str]]:
        """Files by their stem and any folder above them, since thousands of patients may each have an IMG_0001."""
        index = defaultdict(list)
        for stem, files in self.by_stem.items():
            for file in files:
                for folder in set(_folded(file[len(str(self.root.parent)) :]).split("/")[:-1]) - {""}:
                    index[folder, stem].append(file)
        return index

    def has(self, name: str) -> bool:
        return _stem(name) in self.by_stem

    def is_dicom(self, name: str) -> bool:
        return _stem(name) in self.dicom

    def find(self, name: str) -> list[str]:
        """One file, none, or several whose contents differ."""
        wanted, stem = _folded(name).removeprefix("./"), _stem(name)
        if "/" not in wanted:
            found = self.by_stem.get(stem) or self.by_stem.get(WHOLE_NUMBER.sub(r"\1", stem), [])
        elif is_image(name) and os.path.isfile(exact := self.root / name.replace("\\", "/")):  # noqa: PTH113 - any text
            return [str(exact)]
        else:
            found = self._in_folders(wanted, stem)
        if len(found) > 1:
            found = [file for file in found if _folded(file).endswith(f"/{wanted}")] or found
            if all(_same(found[0], other) for other in found[1:]):
                return found[:1]
        return found

    def _in_folders(self, wanted: str, stem: str) -> list[str]:
        """The files whose path ends with these folders, or else has them all."""
        folders = [folder for folder in wanted.split("/")[:-1] if folder not in ("", ".", "..")]
        if not folders:
            return self.by_stem.get(stem, [])
        while len(folders) > 1 and (wanted[0] == "/" or wanted[1] == ":") and (folders[0], stem) not in self._by_folder:
            folders.pop(0)  # the start of a path from another computer
        files = min((self._by_folder.get((folder, stem), []) for folder in folders), key=len)
        above = {file: _folded(file).split("/")[:-1] for file in files}
        return [file for file in files if above[file][-len(folders) :] == folders] or [
            file for file in files if set(folders) <= set(above[file])
        ]

    def in_patient_folders(self, names: pd.Series, patients: pd.Series) -> pd.Series:
        """Puts the patient's folder, such as `007` or `patient_007`, before each bare name, if most have one."""
        prefix, count = self.patient_prefix(patients)
        if count * 2 <= len({_folded(patient) for patient in patients.unique()} - {""}):
            return names
        placed = in_folders(names, patients, prefix)
        bare = placed != names
        # Folders such as part_1 can resemble patients' by chance.
        found = sum(map(self.has, names[bare]))
        fitting = sum((_folded(name).partition("/")[0], _stem(name)) in self._by_folder for name in placed[bare])
        return placed if fitting * 2 > found else names

    def patient_prefix(self, patients: pd.Series) -> tuple[str, int]:
        """What most often stands before a patient's id in a folder's name, and in how many folders."""
        ids = {_folded(patient) for patient in patients.unique()} - {""}
        paths = {file.rpartition(os.sep)[0] for files in self.by_stem.values() for file in files}
        folders = {folder for path in paths for folder in Path(path).relative_to(self.root).parts}
        prefixes = Counter(
            folder[:cut] for folder in folders for cut in range(len(folder)) if _folded(folder[cut:]) in ids
        )
        return min(prefixes.items(), key=lambda item: (-item[1], item[0]), default=("", 0))


def in_folders(names: pd.Series, folders: pd.Series, prefix: str = "") -> pd.Series:
    """Puts its row's folder before each name that has none."""
    bare = (names != "") & (folders != "") & ~names.str.contains(r"[/\\]")
    return names.mask(bare, prefix + folders.str.rstrip("/\\") + "/" + names)


def _same(file: str, other: str) -> bool:
    # Kaggle's HAM10000 has 2.6 GB twice, in folders that differ by case.
    if _folded(file) == _folded(other) and isic_id(_stem(file)):
        return Path(file).stat().st_size == Path(other).stat().st_size
    return filecmp.cmp(file, other, shallow=False)
