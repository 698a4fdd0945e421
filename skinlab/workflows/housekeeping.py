"""`skinlab runs` and `skinlab cache`."""

import shutil
from datetime import datetime
from pathlib import Path

from skinlab.errors import UserError
from skinlab.files import cache_folder
from skinlab.reports.tables import rate
from skinlab.runs import Run
from skinlab.terminal import say, show_table

# SKINLAB_CACHE may point at a folder that holds other things, which are never touched.
_CACHE_PARTS = {
    "images": "preprocessed images",
    "downloads": "downloaded data sets",
    "audit": "the audit's embeddings and matches",
    "demo": "generated data",
}


def list_runs(output_dir: Path) -> None:
    """Validation scores only, so that nobody picks on test."""
    runs = Run.all_in(output_dir)
    if not runs:
        raise UserError(f"There are no runs in {output_dir}. Pass the folder that was output_dir in training.")
    rows = []
    for run in runs:
        validation = (run.metrics["val"] if run.finished else None) or {}
        started = datetime.fromtimestamp((run.folder / "config.yaml").stat().st_mtime)
        scores = rate(validation.get("balanced_accuracy")), rate(validation.get("auroc_macro"))
        rows.append([run.folder.name, run.state, f"{started:%Y-%m-%d %H:%M}", *scores])
    header = ["run", "state", "started", "validation balanced accuracy", "AUROC"]
    show_table(header, sorted(rows, key=lambda row: row[2]), text_columns=3)


def manage_cache(clear: list[str]) -> None:
    root = cache_folder()
    if unknown := [name for name in clear if name not in _CACHE_PARTS]:
        raise UserError(f"The cache has no part {unknown[0]!r}. Choose from: {', '.join(_CACHE_PARTS)}.")
    for name in clear:
        freed = _size(root / name)
        shutil.rmtree(cache_folder(name))
        say(f"Freed {freed} of {_CACHE_PARTS[name]}.")
    say(f"The cache is in {root}. Free a part with --clear PART, while nothing is training.")
    show_table(["part", "holds", "size"], [[name, text, _size(root / name)] for name, text in _CACHE_PARTS.items()], 2)


def _size(folder: Path) -> str:
    return f"{sum(path.stat().st_size for path in folder.rglob('*') if path.is_file()) / 1e6:,.0f} MB"
