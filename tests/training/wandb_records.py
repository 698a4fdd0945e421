"""Reads back what W&B's client wrote in offline mode, which is what `wandb sync` would upload."""

import json
import struct
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

_BLOCK, _HEADER = 32768, 7


def _records(data):
    """The file is in LevelDB's log format. A killed run's last record may be cut off."""
    position, parts = _HEADER, b""
    while position + _HEADER <= len(data):
        if (left := -position % _BLOCK) and left < _HEADER:
            position += left
            continue
        _, length, kind = struct.unpack_from("<IHB", data, position)
        position += _HEADER + length
        parts += data[position - length : position]
        if kind in (1, 4) and position <= len(data):  # a whole record, or the last part of one
            yield Record.FromString(parts)
            parts = b""


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


class Recorded:
    def __init__(self, file):
        self.folder, self.config, self.history, self.exit_code = file.parent, {}, [], None
        for record in _records(file.read_bytes()):
            if record.HasField("run"):
                self.run = record.run
            if record.HasField("history"):
                self.history.append(_values(record.history.item))
            if record.HasField("exit"):
                self.exit_code = record.exit.exit_code
            self.config |= _values([*record.run.config.update, *record.config.update])

    def table(self, chart):
        table = json.loads((self.folder / "files" / self.history[-1][f"{chart}_table.path"]).read_text())
        return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]


def recorded(output_dir="runs"):
    return [Recorded(file) for file in sorted(Path(output_dir).glob(".wandb/wandb/offline-run-*/*.wandb"))]
