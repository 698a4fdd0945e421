"""Whole audits, with the default network, at the size of HAM10000 and at ten times that."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from experiments.benchmarks.duplicates import lesions_and_pairs
from experiments.benchmarks.inputs import Inputs
from experiments.benchmarks.measuring import Row, scaling_rows, skinlab
from skinlab.data.demo import write_demo


def audit(inputs: Inputs, usual: int = 10_000, network: Sequence[str] = ("backbone=dinov2_small",)) -> Iterator[Row]:
    """On generated images, because shifted samples would all be duplicates of each other."""
    folders = {images: inputs.new_folder() for images in (usual, 10 * usual)}
    for images, folder in folders.items():
        write_demo(folder, images)
    cold, again, found = {}, {}, {}
    for images, folder in folders.items():
        inputs.empty_the_cache()
        output = inputs.new_folder()
        # Naming the network makes a failed download an error. The default would go on without one.
        command = "audit", "data=local", f"data.root={folder}", f"output_dir={output}", *network
        cold[images], again[images] = skinlab(*command), skinlab(*command)
        found[images] = pairs_found(output)
    yield from scaling_rows("Auditing {:,} generated images, from cold", cold, found)
    yield from scaling_rows("Auditing {:,} generated images again", again)


def pairs_found(output: Path) -> str:
    lesion, pairs = lesions_and_pairs(output)
    right, images = (pairs["lesion_a"] == pairs["lesion_b"]).sum(), lesion.value_counts()
    return f"{right:,} of {(images * (images - 1) // 2).sum():,} true pairs, and {len(pairs) - right:,} false ones"
