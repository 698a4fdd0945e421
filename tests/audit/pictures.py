"""Generated skin, with detail at every scale and a tint of its own."""

import io

import cv2
import numpy as np
from PIL import Image

from skinlab.audit.features import Features, extract


def skin(seed, size=(160, 120)):
    random = np.random.default_rng(seed)
    layers = [cv2.resize(random.normal(size=(3 * n, 4 * n)), size, interpolation=cv2.INTER_CUBIC) for n in (2, 6, 16)]
    y, x = np.ogrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
    grey = 9 * sum(layers) - 50 * (np.hypot(x, y) < 0.5)  # every lesion has the same outline
    return Image.fromarray((grey[..., None] + random.uniform(110, 210, 3)).clip(0, 255).astype(np.uint8))


def photographed_again(image, angle=25):
    """Closer, turned, off centre and darker."""
    width, height = image.size
    closer = image.rotate(angle, Image.Resampling.BICUBIC).crop(
        (width * 0.1, height * 0.15, width * 0.85, height * 0.9)
    )
    return closer.resize(image.size).point(lambda value: value * 0.93)


def features_of(image, quality=90):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Features(extract(file.getvalue()))
