"""The public data sets' tables. A format is a declaration; `FORMATS` lists them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from skinlab.data.tables import Header, read_columns
from skinlab.errors import UserError


@dataclass(frozen=True)
class Layout:
    """A kind of table, told by its header."""

    columns: Mapping[str, str]
    """Our name for each column that is read, and its `plain` name in the file."""
    optional: frozenset[str] = frozenset()

    def matches(self, header: Header) -> bool:
        return all(name in header.names for role, name in self.columns.items() if role not in self.optional)

    def read(self, header: Header) -> pd.DataFrame:
        present = {role: name for role, name in self.columns.items() if name in header.names}
        return read_columns(header, {role: position_of(name, header) for role, name in present.items()})


def position_of(name: str, header: Header) -> int:
    if header.names.count(name) > 1:
        raise UserError(f"{header.path} has several columns named {name!r}. Rename or remove all but one.")
    return header.names.index(name)


@dataclass(frozen=True)
class OneHot(Layout):
    """A column of 0 and 1 for each class."""

    classes: Mapping[str, str] = field(default_factory=dict)
    """Each class, and its column."""
    otherwise: str = ""
    """The class of a row of zeros."""

    def matches(self, header: Header) -> bool:
        return super().matches(header) and set(self.classes.values()) <= set(header.names)

    def read(self, header: Header) -> pd.DataFrame:
        rows = Layout({**self.columns, **self.classes}, self.optional).read(header)
        cells = rows[list(self.classes)]
        flags = cells.apply(lambda column: pd.to_numeric(column.str.replace(",", "."), errors="coerce"))
        label = flags.fillna(0).idxmax(axis=1).where(flags.sum(axis=1) == 1, self.otherwise)
        # Left as written, a broken row is reported among the unknown labels.
        broken = ~flags.isin([0, 1]).all(axis=1) | (flags.sum(axis=1) > 1)
        label[broken] = [",".join(row) for row in cells[broken].to_numpy()]
        return rows.drop(columns=list(self.classes)).assign(label=label)


@dataclass(frozen=True)
class Headerless(Layout):
    """An ISIC id and a label in each row, from the first row on."""

    def matches(self, header: Header) -> bool:
        names = [name for name in header.names if name]
        row = re.fullmatch(r"isic_\d{7}(\.jpg)? (benign|malignant|[01]([.,]0+)?)", " ".join(names))
        return row is not None and header.is_first

    def read(self, header: Header) -> pd.DataFrame:
        positions = [position for position, name in enumerate(header.names) if name]
        return read_columns(header, dict(zip(self.columns, positions, strict=True)), header_is_data=True)


@dataclass(frozen=True)
class Format:
    name: str
    layout: Layout
    labels: Mapping[str, str] | None = None
    """Each spelling of a label, and its class. None keeps labels as written."""
    side_tables: tuple[Layout, ...] = ()
    """Joined by image id wherever they are found."""
    one_table_per_split: bool = False
    """The official split is in the tables' file names."""
    zero_age_is_missing: bool = False


HAM10000 = Format(
    "HAM10000",
    Layout(
        {"image": "image_id", "label": "dx", "lesion": "lesion_id", "confirmed_by": "dx_type"}
        | {"age": "age", "sex": "sex", "site": "localization"}
    ),
    labels={
        "akiec": "akiec",
        "bcc": "basal_cell_carcinoma",
        "bkl": "benign_keratosis",
        "df": "dermatofibroma",
        "mel": "melanoma",
        "nv": "nevus",
        "vasc": "vascular_lesion",
    },
    zero_age_is_missing=True,
)
ISIC_2016 = Format(
    "ISIC 2016",
    Headerless({"image": "", "label": ""}),
    labels={"benign": "benign", "malignant": "malignant", "0": "benign", "1": "malignant"},
    one_table_per_split=True,
)
ISIC_2017 = Format(
    "ISIC 2017",
    OneHot(
        {"image": "image_id"},
        classes={"melanoma": "melanoma", "seborrheic_keratosis": "seborrheic_keratosis"},
        otherwise="nevus",
    ),
    labels={name: name for name in ("melanoma", "nevus", "seborrheic_keratosis")},
    side_tables=(Layout({"image": "image_id", "age": "age_approximate", "sex": "sex"}),),
    one_table_per_split=True,
)
PAPER_1 = Format(
    "paper 1",
    Layout({"image": "name", "label": "diagnosis", "age": "age", "sex": "sex", "site": "anatomloc"}),
    labels={
        "0._vascular_lesions": "vascular_lesion",
        "1._nevus": "nevus",
        "2._solar_lentigo": "solar_lentigo",
        "3._dermatofibroma": "dermatofibroma",
        "4._seborrheic_ketarosis": "seborrheic_keratosis",
        "5._benign_ketarosis": "benign_keratosis",
        "6._actinic_keratosis": "actinic_keratosis",
        "7._basal_cell_carcinoma": "basal_cell_carcinoma",
        "8._squamous_cell_carcinoma": "squamous_cell_carcinoma",
        "9._melanoma": "melanoma",
    },
    side_tables=(Layout({"image": "image", "lesion": "lesion_id"}),),
)

FORMATS = HAM10000, ISIC_2016, ISIC_2017, PAPER_1
