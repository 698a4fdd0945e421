"""The images that a user hands over, each with an id."""

import io
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from PIL import Image, ImageOps

from skinlab.data.images import is_image, without_ending
from skinlab.data.reading.discovery import list_files
from skinlab.errors import UserError
from skinlab.preprocessing import UnreadableImage
from skinlab.preprocessing.decode import IMAGE_SUFFIXES

_Source = str | bytes | np.ndarray | Image.Image
OneImage = _Source | os.PathLike[str]
Images = OneImage | Iterable[OneImage] | Mapping[str, OneImage]
_MASKS = "_superpixels", "_segmentation"  # the ISIC challenges ship them beside the images


class Named(NamedTuple):
    id: str
    image: _Source
    """Text is an absolute path."""
    is_numbered: bool = False
    """It came without a name, so its id is its position."""

    def __str__(self) -> str:
        return self.image if isinstance(self.image, str) else f"image {self.id}"


def named(images: Images) -> list[Named]:
    """Folders are searched at any depth. A file's id is its stem, or as much of its path as tells it apart."""
    if isinstance(images, Mapping):
        return [Named(str(name), _absolute(image)) for name, image in images.items()]
    is_picture = isinstance(images, np.ndarray) and images.ndim < 4 and images.dtype != object
    is_one = is_picture or isinstance(images, str | bytes) or not isinstance(images, Iterable)
    given = cast(Iterable[OneImage], [images] if is_one else images)
    listed = [found for image in given for found in _expanded(_absolute(image))]
    ids = _file_ids([image for image in listed if isinstance(image, str)])
    return [
        Named(ids.pop(image), image) if isinstance(image, str) else Named(str(position), image, is_numbered=True)
        for position, image in enumerate(listed)
        if not isinstance(image, str) or image in ids  # a file that is named twice counts once
    ]


def _absolute(image: OneImage) -> _Source:
    if isinstance(image, str | os.PathLike):
        return os.path.abspath(Path(image).expanduser())  # noqa: PTH100 - it keeps a link's own name
    if not isinstance(image, bytes | np.ndarray | Image.Image):
        raise UserError(f"An image is a path, a NumPy array, a PIL image or bytes, not {type(image).__name__}.")
    return image


def _expanded(image: _Source) -> list[_Source]:
    if not (isinstance(image, str) and Path(image).is_dir()):
        return [image]
    files = filter(is_image, list_files(Path(image)))
    found: list[_Source] = [file for file in files if not without_ending(file).lower().endswith(_MASKS)]
    if not found:
        raise UserError(f"{image} holds no images. skinlab reads {', '.join(sorted(IMAGE_SUFFIXES))}.")
    return found


def _file_ids(paths: list[str]) -> dict[str, str]:
    ids = {path: without_ending(path.rpartition(os.sep)[2]) for path in paths}
    for keeps_suffix in (False, True):
        counts = Counter(name.casefold() for name in ids.values())
        if clashing := [path for path, name in ids.items() if counts[name.casefold()] > 1]:
            common = os.path.commonpath(paths)
            relative = {path: Path(path).relative_to(common).as_posix() for path in clashing}
            ids |= {path: name if keeps_suffix else without_ending(name) for path, name in relative.items()}
    return ids


def as_file(image: _Source) -> str | bytes:
    """A path or a file's content, so that pixels in memory pass the same decoder as any file."""
    if isinstance(image, str | bytes):
        return image
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or not image.size or image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)):
            raise UnreadableImage(f"an array must be uint8 RGB, height x width x 3, not {image.dtype} {image.shape}")
        image = Image.fromarray(image)
    elif getattr(image, "tile", None) and (path := getattr(image, "filename", None)) and Path(path).is_file():
        return str(path)  # opened and untouched, so a large JPEG is decoded at the scale that training used
    file = io.BytesIO()
    try:
        upright = ImageOps.exif_transpose(image)
        plain = upright.convert("RGBA") if upright.has_transparency_data else upright
        plain.save(file, "TIFF", compression="raw")
    except (OSError, ValueError) as error:
        raise UnreadableImage(str(error)) from None
    return file.getvalue()
