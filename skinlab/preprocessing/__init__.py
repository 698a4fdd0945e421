"""Deterministic work on pixels: image in, image out. Images are uint8 RGB arrays, height x width x 3."""

from skinlab.preprocessing.border import BorderCrop, crop_border
from skinlab.preprocessing.colour import ShadesOfGray, shades_of_gray
from skinlab.preprocessing.decode import UnreadableImage, decode
from skinlab.preprocessing.hair import HairRemoval, remove_hair
from skinlab.preprocessing.pipeline import Preprocessing, Step

__all__ = [
    "BorderCrop",
    "HairRemoval",
    "Preprocessing",
    "ShadesOfGray",
    "Step",
    "UnreadableImage",
    "crop_border",
    "decode",
    "remove_hair",
    "shades_of_gray",
]
