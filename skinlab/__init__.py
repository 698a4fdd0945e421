"""Classify skin lesions from dermoscopic images and patient metadata. Not a medical device."""

from importlib import import_module

__all__ = ["UserError", "fit", "load"]
_HOMES = {"UserError": "skinlab.errors", "fit": "skinlab.workflows.train", "load": "skinlab.inference.predictor"}


def __getattr__(name: str) -> object:
    """On first use, because importing torch takes seconds. `__init__.pyi` has the types."""
    if name not in _HOMES:
        raise AttributeError(f"module 'skinlab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
