import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from skinlab.preprocessing import UnreadableImage, decode

PIXELS = np.zeros((32, 64, 3), np.uint8)
PIXELS[:, :32], PIXELS[:16, 32:], PIXELS[16:, 32:] = (200, 40, 30), (30, 180, 60), (20, 50, 220)
PICTURE = Image.fromarray(PIXELS)
FORMATS = "JPEG", "PNG", "TIFF", "BMP", "WEBP"


def encoded(image, kind, **options):
    best = {"JPEG": {"quality": 100, "subsampling": 0}, "WEBP": {"lossless": True}}.get(kind, {})
    image.save(file := io.BytesIO(), kind, **best, **options)
    return file.getvalue()


def assert_close(decoded, expected):
    assert decoded.dtype == np.uint8
    np.testing.assert_allclose(decoded.astype(int), expected, atol=3)


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_rgb_from_any_path(kind, tmp_path):
    (path := tmp_path / "lésion du dos.img").write_bytes(encoded(PICTURE, kind))
    assert_close(decode(path), PIXELS)


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("RGBA", "WEBP")])
def test_other_colour_modes(mode, kind):
    assert_close(decode(encoded(PICTURE.convert(mode), kind)), PIXELS)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_grey_of_8_and_16_bits(kind, scale):
    assert_close(decode(encoded(Image.fromarray(PIXELS[..., 0] * scale), kind)), PIXELS[..., [0, 0, 0]])


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_colour_of_16_bits(suffix):
    assert_close(decode(cv2.imencode(suffix, PIXELS[..., ::-1] * np.uint16(257))[1].tobytes()), PIXELS)


def test_what_lies_under_transparent_pixels_is_hidden():
    alpha = np.where(np.arange(64) < 32, 0, 255).astype(np.uint8) * np.ones((32, 1), np.uint8)
    decoded = decode(encoded(Image.fromarray(np.dstack([PIXELS, alpha])), "PNG"))
    assert_close(decoded, PIXELS * (alpha[..., None] > 0))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_exif_rotation(kind, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_close(decode(encoded(PICTURE, kind, exif=exif)), np.rot90(PIXELS, turns))


def test_a_rotated_photo_with_an_ill_typed_tag():
    orientation, resolution_as_text = struct.pack("<HHII", 274, 3, 1, 6), struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    assert_close(decode(encoded(PICTURE, "JPEG", exif=exif)), np.rot90(PIXELS, -1))


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("short_side", [1, np.inf])
def test_a_truncated_file_is_refused_at_any_scale(kind, short_side):
    data = encoded(Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)), kind)
    with pytest.raises(UnreadableImage):
        decode(data[: len(data) * 3 // 4], short_side)


def test_a_large_jpeg_is_decoded_small_but_not_too_small():
    assert decode(encoded(PICTURE.resize((1600, 800)), "JPEG"), short_side=150).shape == (200, 400, 3)


def test_dicom_points_to_the_jpeg_release(tmp_path):
    (path := tmp_path / "a.dcm").write_bytes(bytes(128) + b"DICM" + bytes(100))
    for source in (path, path.read_bytes()):
        with pytest.raises(UnreadableImage, match="JPEG release"):
            decode(source)


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(side):
    data = bytearray(encoded(PICTURE, "BMP"))
    data[18:26] = side.to_bytes(4, "little") * 2
    with pytest.raises(UnreadableImage, match="80 megapixels"):
        decode(bytes(data))
