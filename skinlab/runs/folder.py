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
from skinlab.data.cohort import COLUMNS, ID_COLUMNS, METADATA
from skinlab.data.tables import read_csv, write_csv
from skinlab.errors import UserError, some
from skinlab.evaluation import Predictions
from skinlab.files import remove_partial_files, write_text
from skinlab.runs.identity import Identity
from skinlab.terminal import say

FORMAT_VERSION = 1


@contextmanager
def reading(file: Path) -> Iterator[Path]:
    """Wraps the parsing of a file that skinlab wrote, so that whatever is wrong with it reads as damage."""
    advice = "Copy the whole folder again from where it was made."
    if not file.is_file():
        raise UserError(f"{file.parent} is damaged: {file.name} is missing. {advice}")
    try:
        yield file
    except (UserError, PermissionError):
        raise
    except Exception as error:  # each parser has its own kinds
        reason = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise UserError(f"{file} is damaged ({reason}). {advice}") from None


def read_record(file: Path) -> dict[str, Any]:
    """A YAML file with a `format_version`, as plain values. Nothing in it is resolved or run."""
    with reading(file):
        record = yaml.load(file.read_text(encoding="utf-8"), yaml.CSafeLoader)
        if not isinstance(record, dict):
            raise ValueError("it holds no settings")
        if record["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"{file.parent} was written by a newer skinlab: it has format {record['format_version']}, and this "
                f"version reads up to format {FORMAT_VERSION}. Upgrade skinlab to open it."
            )
        return record


@dataclass(frozen=True)
class Run:
    folder: Path

    def __fspath__(self) -> str:
        return str(self.folder)

    @classmethod
    def locate(cls, output_dir: Path, name: str, identity: Identity) -> Self:
        """The run with this identity, under whatever name it has, or the place for a new one."""
        readable = re.sub(r"[^\w.-]+", "_", name)[:120]
        return cls(min(output_dir.glob(f"*-{identity}"), default=output_dir / f"{readable}-{identity}"))

    @classmethod
    def open(cls, folder: Path) -> Self:
        """A finished run that the user names."""
        run = cls(folder.expanduser())
        if not run.folder.is_dir():
            raise UserError(f"{folder} is not a folder. Name a run's folder; `skinlab runs` lists them.")
        if not (run.config_file.exists() or run.weights_file.exists()):
            inside = some((other.folder for other in cls.all_in(run.folder)), 3)
            hint = f"Name one of the runs in it: {inside}." if inside else "`skinlab runs` lists the runs."
            raise UserError(f"{folder} is not a run folder, because it has no config.yaml. {hint}")
        read_record(run.config_file)
        if not run.finished:
            raise UserError(
                f"{folder} has no metrics.json, so it is unfinished or was copied in part. "
                "Repeat its training command to finish it, or copy the whole folder again."
            )
        return run

    @classmethod
    def all_in(cls, output_dir: Path) -> list[Self]:
        return [cls(path.parent) for path in sorted(output_dir.glob("*/config.yaml"))]

    @property
    def config_file(self) -> Path:
        return self.folder / "config.yaml"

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
            "metadata_fields": [name for name in METADATA if cohort.part("train")[name].dropna().ne("").any()],
            **facts,
            **config,
            "identity": asdict(identity),
        }
        write_text(self.config_file, yaml.safe_dump(record, sort_keys=False, allow_unicode=True))

    def write_history(self, history: Sequence[Mapping[str, float]]) -> None:
        write_csv(pd.DataFrame(history), self.folder / "history.csv")

    def write_predictions(self, predictions: Predictions) -> None:
        predictions.write(self.folder / "predictions.csv")

    def finish(self, metrics: Mapping[str, Any]) -> None:
        write_text(self.folder / "metrics.json", json.dumps(metrics, indent=2, allow_nan=False) + "\n")
        self.checkpoint_file.unlink(missing_ok=True)

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_record(self.config_file)

    @cached_property
    def cohort(self) -> Cohort:
        with reading(self.config_file):
            config, extra = self.config, self.config["extra_columns"]
            text = [name for name in (*COLUMNS, *ID_COLUMNS, *extra) if name != "age" and extra.get(name) != "number"]
            return Cohort(
                name=config["data_name"],
                table=self.table("cohort.csv", text, COLUMNS),
                dropped=self.table("dropped.csv", ["image_id", "reason"]),
                malignant=frozenset(config["malignant"]),
                grouped_by=config["grouped_by"],
                notes=tuple(config["notes"]),
                licence=config["data_licence"],
                extra=tuple(extra),
                inputs=tuple(config["input_columns"]),
            )

    def table(self, name: str, text_columns: Sequence[str], required: Sequence[str] = ()) -> pd.DataFrame:
        with reading(self.folder / name) as file:
            table = read_csv(file, text_columns)
            if absent := [column for column in required if column not in table]:
                raise KeyError(absent[0])
            return table

    @property
    def history(self) -> pd.DataFrame:
        return self.table("history.csv", [])

    @cached_property
    def predictions(self) -> Predictions:
        with reading(self.folder / "predictions.csv") as file:
            return Predictions.read(file)

    @property
    def metrics(self) -> dict[str, Any]:
        with reading(self.folder / "metrics.json") as file:
            return json.loads(file.read_text(encoding="utf-8"))

    @property
    def members(self) -> "list[Run]":
        """An ensemble's own copies of its member runs."""
        with reading(self.config_file):
            folders = [self.folder / folder for folder in self.config.get("members", [])]
            if not all(folder.resolve().parent.parent == self.folder.resolve() for folder in folders):
                raise ValueError("it names a member outside its own folder")
            return [Run(folder) for folder in folders]
