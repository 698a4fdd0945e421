"""Generated lesion-like images with metadata, for trying skinlab without a data set."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
import pandas as pd
from filelock import FileLock
from PIL import Image
from pydantic import Field

from skinlab.data.cohort import Cohort
from skinlab.data.reading.local import LocalData
from skinlab.data.source import Source
from skinlab.data.tables import write_csv
from skinlab.data.vocabulary import SEXES, SITES
from skinlab.files import cache_folder, source_digest
from skinlab.preprocessing.pixels import Rgb

_HEIGHT, _WIDTH = 150, 200


class _Look(NamedTuple):
    colour: tuple[int, int, int]
    raggedness: float
    mottling: float
    age: int


_LOOKS = {
    "nevus": _Look((140, 92, 66), 0.03, 6, 40),
    "melanoma": _Look((98, 64, 58), 0.14, 24, 60),
    "basal_cell_carcinoma": _Look((196, 122, 128), 0.08, 14, 70),
    "seborrheic_keratosis": _Look((158, 122, 80), 0.05, 20, 65),
}
_LABEL_CYCLE = [*_LOOKS, "nevus", "melanoma", "nevus"]
_SPLIT_CYCLE = ["train", "test", "train", "val", "train"]


class DemoData(Source):
    images: Annotated[int, Field(ge=20, le=100_000)] = 600

    def read(self, needs_metadata: bool = False) -> Cohort:
        folder = cache_folder("demo", f"{self.images}-{source_digest(Path(__file__))[:8]}")
        with FileLock(folder / ".lock"):
            if not (folder / "labels.csv").exists():
                write_demo(folder, self.images)
        cohort = LocalData(root=folder, limit=self.limit, missing_images=self.missing_images).read()
        return replace(cohort, name="synthetic demo data", given_split_binds=False).noting(
            "This data is synthetic, so its scores mean nothing. For real data, add data=local data.root=FOLDER."
        )


def write_demo(folder: Path, images: int) -> None:
    """Writes the images and, last, their table. Some lesions are photographed twice."""
    rows: list[dict[str, object]] = []
    lesion = 0
    while len(rows) < images:
        random = np.random.default_rng(lesion)
        label = _LABEL_CYCLE[lesion % len(_LABEL_CYCLE)]
        facts = {
            "label": label,
            "lesion": f"lesion_{lesion:05}",
            "split": _SPLIT_CYCLE[lesion % len(_SPLIT_CYCLE)],
            "age": round(np.clip(random.normal(_LOOKS[label].age, 13), 5, 95)) if random.random() > 0.05 else None,
            "sex": random.choice(SEXES),
            "site": random.choice([*SITES, ""]),
        }
        picture = _draw_lesion(_LOOKS[label], random)
        for view in [picture, picture[::-1, ::-1]][: min(1 + (random.random() < 0.25), images - len(rows))]:
            name = f"demo_{len(rows):05}"
            Image.fromarray(_with_hair(view, random)).save(folder / f"{name}.jpg", quality=90)
            rows.append({"image": name, **facts})
        lesion += 1
    write_csv(pd.DataFrame(rows), folder / "labels.csv")


def _draw_lesion(look: _Look, random: np.random.Generator) -> Rgb:
    y, x = np.mgrid[:_HEIGHT, :_WIDTH] - random.normal([_HEIGHT / 2, _WIDTH / 2], 8)[:, None, None]
    angle = np.arctan2(y, x)
    outline = sum(random.normal(0, look.raggedness) * np.cos(n * angle + random.uniform(0, 7)) for n in range(2, 7))
    inside = np.clip((random.uniform(30, 52) * (1 + outline) - np.hypot(x, y)) / 7 + 0.5, 0, 1)[..., None]
    blotches = cv2.resize(random.normal(size=(15, 20)), (_WIDTH, _HEIGHT), interpolation=cv2.INTER_CUBIC)[..., None]
    skin = np.array([222, 178, 158]) * random.uniform(0.8, 1.08) + 2 * blotches
    lesion = random.normal(look.colour, 11) + look.mottling * blotches
    grain = random.normal(0, 2, (_HEIGHT, _WIDTH, 1))
    return np.clip(skin * (1 - inside) + lesion * inside + grain, 0, 255).astype(np.uint8)


def _with_hair(picture: Rgb, random: np.random.Generator) -> Rgb:
    picture = picture.copy()
    along = np.linspace(0, 1, 20)[:, None]
    for _ in range(random.poisson(1.5)):
        start, bend, end = random.uniform(0, [_WIDTH, _HEIGHT], (3, 2))
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        cv2.polylines(picture, [curve.astype(np.int32)], False, (45, 32, 28))
    return picture
