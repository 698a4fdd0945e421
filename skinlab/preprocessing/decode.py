"""The one decoder, for training and prediction alike."""

import io
import math
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from skinlab.errors import UserError
from skinlab.preprocessing.pixels import Rgb

MAX_PIXELS = 80_000_000
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})
DICOM_ADVICE = "skinlab does not read DICOM. Use the data set's JPEG release (ISIC 2020 has one), or export as JPEG"
_FORMATS = "JPEG", "PNG", "TIFF", "BMP", "WEBP"

# Such images get our own error, at a lower limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImage(UserError):
    """The message is the reason alone; callers know which image it was."""


def decode(source: Path | str | bytes, short_side: float = math.inf, long_side: float = 0) -> Rgb:
    """Upright RGB pixels. A JPEG is decoded at the smallest scale that keeps both sides at least this long."""
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            scale = max(short_side / min(image.size), long_side / max(image.size))
            if scale < 1:
                image.draft("RGB", (math.ceil(image.width * scale), math.ceil(image.height * scale)))
            image.load()
            _turn_upright(image)
            return np.asarray(_as_rgb(image))
    except Image.DecompressionBombError:
        raise UnreadableImage(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        reason = DICOM_ADVICE if _is_dicom(source) else "not a JPEG, PNG, TIFF, BMP or WebP image"
        raise UnreadableImage(reason) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UnreadableImage(str(error)) from None


def _turn_upright(image: Image.Image) -> None:
    # Pillow would encode the EXIF block anew, which fails on a camera's ill-typed tag. Only its parsed form stays.
    image.getexif()
    for raw in "exif", "Raw profile type exif":
        image.info.pop(raw, None)
    ImageOps.exif_transpose(image, in_place=True)


def _is_dicom(source: Path | str | bytes) -> bool:
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255 instead of scaling
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise UnreadableImage("32-bit pixels have no fixed range; save it with 8 or 16 bits")
    elif image.has_transparency_data:  # what lies under a transparent pixel is arbitrary
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
