"""Measures the audit's search for duplicates. docs/audit.md has the commands and their results."""

import io
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from PIL import Image, ImageOps

from skinlab.audit.duplicates import CONFIRMED
from skinlab.audit.embeddings import RingEmbedder
from skinlab.audit.features import Features, extract
from skinlab.audit.matching import compare
from skinlab.audit.neighbours import nearest_images
from skinlab.data.tables import read_csv
from skinlab.terminal import say, show_table

app = typer.Typer(add_completion=False)
_EDITS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "recompressed": lambda image: image,
    "halved": lambda image: image.reduce(2),
    "squashed to 224 x 224": lambda image: image.resize((224, 224)),
    "squashed to 28 x 28": lambda image: image.resize((28, 28)),
    "mirrored": ImageOps.mirror,
    "turned by 90 degrees": lambda image: image.rotate(90, expand=True),
    "mirrored, and turned by 30 degrees": lambda image: ImageOps.mirror(image).rotate(30, Image.Resampling.BILINEAR),
}


def lesions_and_pairs(folder: Path, least: float = 0) -> tuple[pd.Series, pd.DataFrame]:
    """From an audit's files: each image's lesion, and the pairs with the `lesion_a` and `lesion_b` of their ends."""
    lesion = read_csv(folder / "cohort.csv", ["image_id", "lesion"]).set_index("image_id")["lesion"]
    pairs = read_csv(folder / "duplicates.csv", ["image_a", "image_b"]).query(f"similarity >= {least}")
    return lesion, pairs.assign(lesion_a=pairs["image_a"].map(lesion), lesion_b=pairs["image_b"].map(lesion))


@app.command()
def lesions(
    folder: Annotated[Path, typer.Argument(help="the output_dir of an audit of HAM10000")],
    known: Annotated[Path | None, typer.Option(help="published pairs, in columns from_img and to_img")] = None,
    least: Annotated[float, typer.Option(help="the lowest similarity that counts")] = 0,
) -> None:
    """Recall and precision against the lesion ids, which the search never sees."""
    lesion, pairs = lesions_and_pairs(folder, least)
    first, second = pairs["lesion_a"], pairs["lesion_b"]
    several = lesion.value_counts().loc[lambda images: images > 1]
    rows = []
    for name, parity in (("even (tuning)", 0), ("odd (held out)", 1)):
        half = several[several.index.str[-1].astype(int) % 2 == parity]
        touching = first.isin(half.index) | second.isin(half.index)
        true, right = (half * (half - 1) // 2).sum(), (touching & (first == second)).sum()
        rows.append([name, len(half), true, right, f"{right / true:.1%}", f"{right / touching.sum():.1%}"])
    show_table(["lesion numbers", "lesions", "true pairs", "found", "recall", "precision"], rows)

    across = pairs[first != second]
    say(f"{len(across):,} of the {len(pairs):,} pairs have different lesion ids.")
    if known:
        place = {frozenset(pair): rank for rank, pair in enumerate(across[["image_a", "image_b"]].to_numpy(), 1)}
        published = pd.read_csv(known)[["from_img", "to_img"]].map(lambda name: Path(name).stem)
        places = [place.get(frozenset(pair)) for pair in published.to_numpy()]
        early = sum(rank is not None and rank <= 200 for rank in places)
        say(f"{early} of the {len(places)} published pairs are among the first 200 of them, at {places}.")


@app.command()
def copies(
    folder: Annotated[Path, typer.Argument(help="a folder of JPEGs")], images: int = 500, edited: int = 50
) -> None:
    """How many edited copies, saved at JPEG quality 50, are found without a network."""
    paths = np.random.default_rng(0).permutation(sorted(map(str, folder.glob("*.jpg"))))[:images]
    originals = [Features(extract(Path(path).read_bytes())) for path in paths]
    embedder, rows = RingEmbedder(), []
    for name, edit in _EDITS.items():
        made = []
        for path in paths[:edited]:
            file = io.BytesIO()
            edit(Image.open(path)).save(file, "JPEG", quality=50)
            made.append(Features(extract(file.getvalue())))
        nearest = nearest_images(embedder([*originals, *made]), embedder.candidates)[len(originals) :]
        found = [i in nearest[i] and compare(originals[i], made[i]).similarity >= CONFIRMED for i in range(len(made))]
        rows.append([name, f"{sum(found)} of {len(found)}"])
    show_table(["edit", "found"], rows)


@app.command()
def scaling(images: int) -> None:
    """The search alone, on random vectors of the default network's shape. One image in ten has a planted partner."""
    random, planted = np.random.default_rng(0), images // 10
    embeddings = np.empty((images, 3, 384), np.float16)
    for view in range(3):
        embeddings[:, view] = random.standard_normal((images, 384), np.float32)
    embeddings[-planted:, 0] += embeddings[:planted, 1]  # a cosine of 0.7
    memory, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    nearest = nearest_images(embeddings, 32)
    seconds, memory = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory
    ours, theirs = np.arange(planted), np.arange(images - planted, images)
    found = (nearest[ours, 0] == theirs) | (nearest[theirs, 0] == ours)
    say(f"{images:,} images: {seconds:.1f} CPU seconds, {memory / 1e3:,.0f} MB more memory, {found.mean():.1%} found.")


if __name__ == "__main__":
    app()
