"""The kinds of table that formats are declared with. Each is told by its header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from skinlab.data.images import image_ids, image_keys
from skinlab.data.tables import Header, read_columns
from skinlab.data.vocabulary import plain, spelling


def extra_positions(header: Header, extra: Sequence[str]) -> dict[str, int]:
    """The columns that the user lists, under names that cannot clash with ours."""
    return {f"extra {name}": header.position(plain(name)) for name in extra if plain(name) in header.names}


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, str]
    """Our name for each column that must be there, and its `plain` name in the file."""
    optional: Mapping[str, str] = field(default_factory=dict)
    marks: tuple[str, ...] = ()
    """One of these columns must be there too, though it is not read."""

    def matches(self, header: Header) -> bool:
        marked = not self.marks or any(name in header.names for name in self.marks)
        return marked and all(name in header.names for name in self.columns.values())

    def read(self, header: Header, extra: Sequence[str] = ()) -> pd.DataFrame:
        wanted = {**self.optional, **self.columns}
        positions = {role: header.position(name) for role, name in wanted.items() if name in header.names}
        return read_columns(header, positions | extra_positions(header, extra))

    def also(self, **optional: str) -> "Layout":
        return replace(self, optional={**optional, **self.optional})


@dataclass(frozen=True)
class OneHot(Layout):
    """A column of 0 and 1 for each class. The label is that column's name."""

    classes: tuple[str, ...] = ()
    optional_classes: tuple[str, ...] = ()
    otherwise: str = ""
    """The label of a row of zeros."""

    def matches(self, header: Header) -> bool:
        return super().matches(header) and set(self.classes) <= set(header.names)

    def read(self, header: Header, extra: Sequence[str] = ()) -> pd.DataFrame:
        names = [name for name in (*self.classes, *self.optional_classes) if name in header.names]
        rows = Layout({**self.columns, **{name: name for name in names}}, self.optional).read(header, extra)
        patterns = rows[names[0]].str.cat(rows[names[1:]], sep=" ")
        labels = {pattern: self._label(pattern, names) for pattern in patterns.unique()}
        return rows.drop(columns=names).assign(label=patterns.map(labels).astype(str))

    def _label(self, pattern: str, names: list[str]) -> str:
        flags = [{"true": "1", "false": "0"}.get(spelling(cell), spelling(cell)) for cell in pattern.split(" ")]
        if flags == ["0"] * len(names):
            return self.otherwise
        if sorted(flags) == ["0"] * (len(names) - 1) + ["1"]:
            return names[flags.index("1")]
        return f"not a single 1 among zeros: {pattern}"  # reported among the unknown labels


@dataclass(frozen=True)
class Headerless(Layout):
    """An ISIC id and a label in each row, from the first row on, perhaps after a row number."""

    def matches(self, header: Header) -> bool:
        names = " ".join(filter(None, header.names))
        row = re.fullmatch(r"(\d+ )?isic_\d{7}(\.jpg)? (benign|malignant|[01]([.,]0+)?)", names)
        return row is not None and header.is_first

    def read(self, header: Header, extra: Sequence[str] = ()) -> pd.DataFrame:
        image, label = [position for position, name in enumerate(header.names) if name][-2:]
        return read_columns(header, {"image": image, "label": label}, header_is_data=True)


@dataclass(frozen=True)
class Pairs(Layout):
    """Copies `a` and `b` of one image, read as a row per image with a `duplicate` key that its copies share."""

    def read(self, header: Header, extra: Sequence[str] = ()) -> pd.DataFrame:
        pairs = super().read(header)
        a, b = (image_keys(image_ids(pairs[side])) for side in "ab")
        copies = DisjointSet([*a, *b])
        for first, second in zip(a, b, strict=True):
            if first and second:
                copies.merge(first, second)
        rows = [(image, min(images), header.place) for images in copies.subsets() for image in images]
        return pd.DataFrame(rows, columns=["image", "duplicate", "where"], dtype=str)
