"""A folder that holds everything about one training."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
import yaml
from filelock import FileLock, Timeout

from skinlab.data import Cohort
from skinlab.data.cohort import COLUMNS, ID_COLUMNS
from skinlab.data.tables import read_csv, write_csv
from skinlab.errors import UserError
from skinlab.evaluation import Predictions
from skinlab.files import remove_partial_files, write_text
from skinlab.runs.identity import Identity
from skinlab.terminal import say

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def locate(cls, output_dir: Path, name: str, identity: Identity) -> Self:
        """The run with this identity, under whatever name it has, or the place for a new one."""
        readable = re.sub(r"[^\w.-]+", "_", name)[:120]
        return cls(min(output_dir.glob(f"*-{identity}"), default=output_dir / f"{readable}-{identity}"))

    @classmethod
    def all_in(cls, output_dir: Path) -> list[Self]:
        return [cls(path.parent) for path in sorted(output_dir.glob("*/config.yaml"))]

    @property
    def weights_file(self) -> Path:
        return self.folder / "model.safetensors"

    @property
    def checkpoint_file(self) -> Path:
        return self.folder / "resume.ckpt"

    @property
    def report_file(self) -> Path:
        return self.folder / "report.html"

    @property
    def finished(self) -> bool:
        return (self.folder / "metrics.json").exists()

    @property
    def state(self) -> Literal["new", "running", "interrupted", "finished"]:
        if self.finished:
            return "finished"
        if not self.folder.exists():
            return "new"
        try:
            with FileLock(self.folder / ".lock", blocking=False):
                return "interrupted"
        except Timeout:
            return "running"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps other processes out. The system frees the lock of one that is killed."""
        if self.state == "running":
            say(f"Waiting for another process, which is training {self.folder}.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            remove_partial_files(self.folder)
            yield

    def start(self, config: Mapping[str, Any], cohort: Cohort, identity: Identity, **facts: Any) -> None:
        write_csv(cohort.saved_columns, self.folder / "cohort.csv")
        write_csv(cohort.dropped, self.folder / "dropped.csv")
        record = {
            "format_version": FORMAT_VERSION,
            "classes": cohort.classes,
            "malignant": sorted(cohort.malignant),
            "data_name": cohort.name,
            "data_licence": cohort.licence,
            "grouped_by": cohort.grouped_by,
            "notes": list(cohort.notes),
            "extra_columns": {name: "number" if cohort.table[name].dtype == float else "text" for name in cohort.extra},
            "input_columns": list(cohort.inputs),
            **facts,
            **config,
            "identity": asdict(identity),
        }
        write_text(self.folder / "config.yaml", yaml.safe_dump(record, sort_keys=False, allow_unicode=True))

    def write_history(self, history: Sequence[Mapping[str, float]]) -> None:
        write_csv(pd.DataFrame(history), self.folder / "history.csv")

    def write_predictions(self, predictions: Predictions) -> None:
        predictions.write(self.folder / "predictions.csv")

    def finish(self, metrics: Mapping[str, Any]) -> None:
        write_text(self.folder / "metrics.json", json.dumps(metrics, indent=2, allow_nan=False) + "\n")
        self.checkpoint_file.unlink(missing_ok=True)

    @cached_property
    def config(self) -> dict[str, Any]:
        config = yaml.safe_load((self.folder / "config.yaml").read_text(encoding="utf-8"))
        if config["format_version"] > FORMAT_VERSION:
            raise UserError(f"{self.folder} was written by a newer skinlab. Upgrade to open it.")
        return config

    @cached_property
    def cohort(self) -> Cohort:
        extra = self.config["extra_columns"]
        text = [name for name in (*COLUMNS, *ID_COLUMNS, *extra) if name != "age" and extra.get(name) != "number"]
        return Cohort(
            name=self.config["data_name"],
            table=read_csv(self.folder / "cohort.csv", text),
            dropped=read_csv(self.folder / "dropped.csv", ["image_id", "reason"]),
            malignant=frozenset(self.config["malignant"]),
            grouped_by=self.config["grouped_by"],
            notes=tuple(self.config["notes"]),
            licence=self.config["data_licence"],
            extra=tuple(extra),
            inputs=tuple(self.config["input_columns"]),
        )

    @property
    def history(self) -> pd.DataFrame:
        return read_csv(self.folder / "history.csv", [])

    @cached_property
    def predictions(self) -> Predictions:
        return Predictions.read(self.folder / "predictions.csv")

    @property
    def metrics(self) -> dict[str, Any]:
        return json.loads((self.folder / "metrics.json").read_text(encoding="utf-8"))

    @property
    def members(self) -> "list[Run]":
        """An ensemble's own copies of its member runs."""
        return [Run(self.folder / folder) for folder in self.config.get("members", [])]
