"""From files to a split cohort and its cached pixels."""

from skinlab.data.cache import ImageCache
from skinlab.data.cohort import Cohort
from skinlab.data.demo import DemoData
from skinlab.data.local import LocalData
from skinlab.data.metadata import MetadataEncoding, OneHotMetadata, SmoothMetadata
from skinlab.data.named import NamedData
from skinlab.data.source import Source
from skinlab.data.splits import ByImageSplit, GroupedSplit, OfficialSplit, Split

__all__ = [
    "ByImageSplit",
    "Cohort",
    "DemoData",
    "GroupedSplit",
    "ImageCache",
    "LocalData",
    "MetadataEncoding",
    "NamedData",
    "OfficialSplit",
    "OneHotMetadata",
    "SmoothMetadata",
    "Source",
    "Split",
]
