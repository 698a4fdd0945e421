"""What the commands that use a trained model share."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from skinlab.errors import UserError
from skinlab.inference.images import Named, named
from skinlab.inference.model import TrainedModel, is_model_folder
from skinlab.terminal import complain

_PARTS_OF_A_RUN = re.compile(r"(cohort|dropped|history|inherited|predictions)\.csv|.*\.(yaml|json|html|md|safetensors)")


def open_model(folder: Path, trust: bool, device: str) -> TrainedModel:
    if trust:  # as in training, a user's classes may lie in the current folder
        sys.path.append(str(Path.cwd()))
    return TrainedModel.open(folder, trust, device)


def named_files(paths: Sequence[Path]) -> list[Named]:
    if not paths:
        raise UserError("Name at least one image or folder of images after the run.")
    if not any(path.expanduser().exists() for path in paths):
        raise UserError(f"{paths[0]} does not exist. Name an image, or a folder of images.")
    return named(paths)


def prepare_file(out: Path, inputs: Sequence[object] = ()) -> None:
    """Fails now rather than after the work, and keeps the file from replacing an input or a part of a run."""
    if out.is_dir():
        raise UserError(f"--out {out} is a folder. Name a file.")
    if out.exists():
        is_input = any(isinstance(path, str | Path) and _same(out, Path(path)) for path in inputs)
        if is_input or (is_model_folder(out.parent) and _PARTS_OF_A_RUN.fullmatch(out.name)):
            raise UserError(f"--out {out} would replace {'an input' if is_input else 'a part of a run'}. Name another.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise UserError(f"{out.parent} is not writable. Choose another --out.")


def _same(a: Path, b: Path) -> bool:
    return b.exists() and a.samefile(b)


def report_unreadable(unreadable: Sequence[str], images: int) -> None:
    for line in unreadable:
        complain(f"Unreadable: {line}")
    if unreadable:
        others = "The others are done." if images > len(unreadable) else "Check the files."
        raise UserError(f"{len(unreadable):,} of {images:,} image(s) cannot be read, and are listed above. {others}")
