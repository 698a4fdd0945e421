"""`skinlab audit`: what is wrong with a data set and its split, before anything trains."""

import filecmp
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import pandas as pd
import torch

from skinlab.audit.duplicates import DuplicateFinder
from skinlab.audit.embeddings import NETWORK_SIDE, NetworkEmbedder
from skinlab.audit.leakage import judged, leaks, links
from skinlab.audit.shortcuts import missing_values, shortcuts
from skinlab.building import build
from skinlab.data import ByImageSplit, Cohort
from skinlab.data.tables import write_csv
from skinlab.errors import UserError
from skinlab.files import replacing
from skinlab.reports.audit import show_audit, write_audit_page
from skinlab.reports.audit_facts import Audit
from skinlab.reports.tables import SPLIT_NAMES
from skinlab.terminal import note
from skinlab.training.hardware import Hardware
from skinlab.workflows.assembly import checked_config
from skinlab.workflows.jobs import compose_jobs
from skinlab.workflows.overrides import key_of

_SETTINGS = "data", "split", "experiment", "output_dir", "backbone", "trainer.accelerator", "trainer.precision"
_DEFAULT_BACKBONE = "dinov2_small"
_DTYPES = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}


def audit(overrides: Sequence[str], config_dir: Path | None = None) -> None:
    of_backbone = [text for text in overrides if key_of(text).partition(".")[0] == "backbone"]
    (job,) = compose_jobs([text for text in overrides if text not in of_backbone], config_dir=config_dir)
    if idle := [text for text in job.overrides if not any(text in job.typed(key) for key in _SETTINGS)]:
        raise UserError(f"{idle[0]} has no effect on an audit, which takes only: {', '.join(_SETTINGS)}. Remove it.")
    config = checked_config(job.config)
    source, split, folder = build(config.data, "data"), build(config.split, "split"), config.output_dir.expanduser()
    _refuse_overwriting(folder)
    cohort = split(source.read())
    for key, reason in split.idle(cohort).items():
        if typed := job.typed(f"split.{key}"):
            raise UserError(f"{typed[0]} has no effect, because {reason}.")
    network, left_out = _network(of_backbone, config_dir, build(config.trainer, "trainer").hardware)
    folder.mkdir(parents=True, exist_ok=True)

    facts = examine(cohort, folder, network, left_out)
    write_audit_page(facts)
    write_csv(cohort.saved_columns, folder / "cohort.csv")
    write_csv(cohort.dropped, folder / "dropped.csv")
    _write_pairs(facts.pairs, folder / "duplicates.csv")
    show_audit(facts)


def examine(cohort: Cohort, folder: Path, network: NetworkEmbedder | None, left_out: str) -> Audit:
    table = cohort.table
    finder = DuplicateFinder(table)
    pairs, sizes = judged(finder.pairs(network), table), finder.image_sizes()
    keys = links(table, pairs)
    held_out = [part for part in ("val", "test") if len(cohort.part(part))]
    return Audit(
        cohort=cohort,
        folder=folder,
        pairs=pairs,
        leaks={SPLIT_NAMES[part]: leaks(keys, table["split"], part) for part in held_out},
        leaks_by_image=leaks(keys, ByImageSplit().assign(cohort).table["split"], "test"),
        shortcuts=shortcuts(cohort, sizes),
        missing=missing_values(cohort),
        sizes=sizes,
        left_out=left_out,
    )


def _network(overrides: list[str], config_dir: Path | None, hardware: Hardware) -> tuple[NetworkEmbedder | None, str]:
    """The network, or the reason why there is none. Random weights would find nothing, and hide that."""
    default = [] if "backbone" in map(key_of, overrides) else [f"backbone={_DEFAULT_BACKBONE}"]
    node = compose_jobs([*default, *overrides], config_dir=config_dir)[0].config["backbone"]
    if node.get("pretrained") is False and not node.get("weights"):
        return None, "That needs a pretrained network: remove backbone.pretrained=false."
    try:
        backbone = build(node, "backbone", image_size=NETWORK_SIDE)
    except UserError:
        if overrides:  # the user asked for this very network
            raise
        return None, (
            f"The weights of {node['name']} could not be downloaded. Run the audit again with a network, or fetch "
            f"model.safetensors from https://huggingface.co/timm/{node['name']} and pass backbone.weights=FILE."
        )
    return NetworkEmbedder(backbone, hardware.accelerator, _DTYPES[hardware.precision]), ""


def _refuse_overwriting(folder: Path) -> None:
    present = [name for name in ("cohort.csv", "dropped.csv", "duplicates.csv") if (folder / name).exists()]
    if present and not (folder / "audit.html").exists():
        raise UserError(
            f"{folder / present[0]} is not from an audit, and would be overwritten. Pass another output_dir."
        )


def _write_pairs(pairs: pd.DataFrame, path: Path) -> None:
    """People edit this file, so a different earlier one is kept."""
    with replacing(path) as scratch:
        write_csv(pairs.loc[pairs["listed"], ["image_a", "image_b", "similarity"]], scratch)
        if path.exists() and not filecmp.cmp(path, scratch, shallow=False):
            names = (path.with_suffix(f".{number}.csv") for number in count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            note(f"The earlier {path.name} differs, and is kept as {kept}.")
