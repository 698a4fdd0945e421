"""`skinlab runs` and `skinlab cache`."""

import re
import shutil
from datetime import datetime
from importlib.resources import files
from pathlib import Path

from skinlab.errors import UserError
from skinlab.files import cache_folder
from skinlab.reports.tables import rate
from skinlab.runs import Run
from skinlab.terminal import say, show_table
from skinlab.workflows.failures import state_of

SCORE_HEADER = "validation balanced accuracy", "validation AUROC"
_DATA_SETS = "|".join(re.escape(Path(file.name).stem) for file in (files("skinlab.conf") / "data").iterdir())
# SKINLAB_CACHE may point at a folder with the user's own `images`, so only entries named as ours are touched.
_CACHE_PARTS = {
    "images": ("preprocessed images", r"[0-9a-f]{32}"),
    "features": ("frozen backbones' features", r"[0-9a-f]{32}"),
    "downloads": ("downloaded data sets", _DATA_SETS),
    "audit": ("the audit's embeddings and matches", r".+-[0-9a-f]{12}\.sqlite.*"),
    "demo": ("generated data", r"\d+-[0-9a-f]{8}"),
}


def validation_scores(run: Run) -> list[str]:
    """And no test scores, so that nobody picks on test."""
    scores = (run.metrics["val"] if run.finished else None) or {}
    return [rate(scores.get("balanced_accuracy")), rate(scores.get("auroc_macro"))]


def list_runs(output_dir: Path) -> None:
    started = {run: (run.folder / "config.yaml").stat().st_mtime for run in Run.all_in(output_dir)}
    if not started:
        raise UserError(f"There are no runs in {output_dir}. Pass the folder that was output_dir in training.")
    rows = (
        [run.folder.name, state_of(run), f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M}", *validation_scores(run)]
        for run, time in sorted(started.items(), key=lambda item: item[1])
    )
    show_table(["run", "state", "started", *SCORE_HEADER], rows, text_columns=3)


def manage_cache(clear: list[str]) -> None:
    if unknown := [name for name in clear if name not in _CACHE_PARTS]:
        raise UserError(f"The cache has no part {unknown[0]!r}. Choose from: {', '.join(_CACHE_PARTS)}.")
    for name in clear:
        freed = _size(name)
        for entry in _entries(name):
            shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        say(f"Freed {freed} of {_CACHE_PARTS[name][0]}.")
    say(f"The cache is in {cache_folder()}. Free a part with --clear PART, while nothing is training.")
    show_table(["part", "holds", "size"], [[name, text, _size(name)] for name, (text, _) in _CACHE_PARTS.items()], 2)


def _entries(part: str) -> list[Path]:
    return [entry for entry in (cache_folder() / part).glob("*") if re.fullmatch(_CACHE_PARTS[part][1], entry.name)]


def _size(part: str) -> str:
    paths = [path for entry in _entries(part) for path in (entry, *entry.rglob("*")) if path.is_file()]
    return f"{sum(path.stat().st_size for path in paths) / 1e6:,.1f} MB"
