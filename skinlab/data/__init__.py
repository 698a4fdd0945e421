"""From files to a split cohort and its cached pixels."""

from skinlab.data.cache import ImageCache
from skinlab.data.cohort import Cohort
from skinlab.data.combined import CombinedData
from skinlab.data.demo import DemoData
from skinlab.data.downloading.named import NamedData
from skinlab.data.metadata import MetadataEncoding, OneHotMetadata, SmoothMetadata
from skinlab.data.reading.local import LocalData
from skinlab.data.source import Source
from skinlab.data.splitting.fixed_test import ByCentreSplit, ByDateSplit, ExternalSplit, OfficialSplit
from skinlab.data.splitting.splits import ByImageSplit, GroupedSplit, KFoldSplit, Split

__all__ = [
    "ByCentreSplit",
    "ByDateSplit",
    "ByImageSplit",
    "Cohort",
    "CombinedData",
    "DemoData",
    "ExternalSplit",
    "GroupedSplit",
    "ImageCache",
    "KFoldSplit",
    "LocalData",
    "MetadataEncoding",
    "NamedData",
    "OfficialSplit",
    "OneHotMetadata",
    "SmoothMetadata",
    "Source",
    "Split",
]
