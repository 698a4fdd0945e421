"""Whether the shortcuts that change the arithmetic change the validation scores, over seeds."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy import stats

from experiments.benchmarks.inputs import existing_folder
from experiments.benchmarks.measuring import hardware
from skinlab.workflows.train import fit

RESULTS = Path("experiments/results/arithmetic.csv")
_EXACT = {"image_size": 64, "trainer.max_epochs": 1, "trainer.precision": "32-true", "cache_size": 256}
_SHORTCUTS: list[tuple[str, str, dict]] = [
    ("resnet18", "bf16", {"trainer.precision": "bf16-mixed"}),
    ("resnet18", "a tight cache from reduced decoding", {"cache_size": 74}),  # 256 decodes a small image in full
    ("convnext_tiny", "bf16", {"trainer.precision": "bf16-mixed"}),
]
_SCORES = ["balanced_accuracy", "auroc_macro"]


def differences(exact: pd.DataFrame, fast: pd.DataFrame) -> Iterator[dict[str, object]]:
    """Each has a row for each seed and a column for each score. The 95% interval is of the paired differences."""
    for score in exact:
        low, high = stats.ttest_rel(fast[score], exact[score]).confidence_interval()
        yield {"score": score, "without": exact[score].mean(), "with": fast[score].mean(), "low": low, "high": high}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"It writes {RESULTS}.")
    parser.add_argument("root", type=existing_folder, help="a folder of labelled images, such as HAM10000")
    parser.add_argument("--seeds", type=int, choices=range(2, 101), default=4, metavar="N")
    parser.add_argument("--runs", default="runs/arithmetic", help="where the runs are kept, and reused")
    options = parser.parse_args()

    def scores(backbone: str, changes: dict) -> pd.DataFrame:
        settings = {"data": "local", "data.root": options.root, "output_dir": options.runs, "backbone": backbone}
        overrides = [f"{key}={value}" for key, value in (settings | _EXACT | changes).items()]
        return pd.DataFrame(fit(*overrides, f"seed={seed}").metrics["val"] for seed in range(options.seeds))[_SCORES]

    table = pd.DataFrame(
        {"backbone": backbone, "shortcut": shortcut, "seeds": options.seeds} | row
        for backbone, shortcut, changes in _SHORTCUTS
        for row in differences(scores(backbone, {}), scores(backbone, changes))
    )
    table.assign(hardware=hardware()).to_csv(RESULTS, index=False, float_format="%.4f")
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
