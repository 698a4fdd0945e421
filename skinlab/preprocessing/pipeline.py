"""Decoding, the steps and the final resize, as one function of a file."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated

import cv2
import PIL
from pydantic import Field

from skinlab.errors import UserError
from skinlab.files import digest, source_digest
from skinlab.own_code import own_code_digest
from skinlab.preprocessing.decode import decode
from skinlab.preprocessing.pixels import Rgb, checked_rgb, resize
from skinlab.settings import Settings


class Step(Settings):
    """A subclass declares its settings as typed fields, which also key the image cache."""

    @abstractmethod
    def __call__(self, rgb: Rgb) -> Rgb: ...

    def input_side(self, output_side: float) -> float:
        """The long side to be given in order to deliver `output_side`; infinite for the full image."""
        return output_side


class Preprocessing(Settings):
    steps: dict[str, Step] = {}
    size: Annotated[int, Field(ge=8, le=2048)] = 256

    def __call__(self, source: Path | str | bytes) -> Rgb:
        """The image as it is cached: a square of `size` pixels."""
        short_side, long_side = self.size, float(self.size)
        for step in reversed(self.steps.values()):
            long_side = step.input_side(long_side)
        rgb = decode(source, short_side, long_side)
        for name, step in self.steps.items():
            rgb = step(rgb)
            try:
                rgb = checked_rgb(rgb)
            except ValueError as error:
                raise UserError(f"The preprocessing step {name!r} must return an image. {error}") from None
        return resize(rgb, self.size, self.size)

    @property
    def key(self) -> str:
        """Changes with anything that can change a pixel: settings, our code, a user's step, the libraries."""
        steps = self.steps.values()
        theirs = [own_code_digest(type(step)) for step in steps if not type(step).__module__.startswith("skinlab.")]
        ours = source_digest(Path(__file__).parent)
        return digest([self.size, list(map(repr, steps)), ours, theirs, cv2.__version__, PIL.__version__])
