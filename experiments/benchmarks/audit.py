"""Whole audits, with the default network, at the size of HAM10000 and at ten times that."""

from collections.abc import Iterator
from pathlib import Path

from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row, scaling_rows, skinlab
from skinlab.data.demo import write_demo
from skinlab.data.tables import read_csv


def audit(inputs: Inputs, usual: int = 10_000) -> Iterator[Row]:
    """On generated images, because shifted samples would all be duplicates of each other."""
    folders = {images: inputs.new_folder() for images in (usual, 10 * usual)}
    for images, folder in folders.items():
        write_demo(folder, images)
    cold, again, found = {}, {}, {}
    for images, folder in folders.items():
        inputs.empty_the_cache()
        command = "audit", "data=local", f"data.root={folder}", f"output_dir={(output := inputs.new_folder())}"
        cold[images], again[images] = skinlab(*command), skinlab(*command)
        found[images] = pairs_found(output)
    yield from scaling_rows("Auditing {:,} generated images, from cold", cold, found)
    yield from scaling_rows("Auditing {:,} generated images again", again)


def pairs_found(output: Path) -> str:
    """The lesion ids tell which pairs are true. The search never sees them."""
    lesion = read_csv(output / "cohort.csv", ["image_id", "lesion"]).set_index("image_id")["lesion"]
    pairs = read_csv(output / "duplicates.csv", ["image_a", "image_b"])
    right = (pairs["image_a"].map(lesion) == pairs["image_b"].map(lesion)).sum()
    images = lesion.value_counts()
    return f"{right:,} of {(images * (images - 1) // 2).sum():,} true pairs, and {len(pairs) - right:,} false ones"
