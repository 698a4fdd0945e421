"""Where skinlab keeps files, and how it writes and fingerprints them."""

import hashlib
import inspect
import json
import marshal
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import platformdirs


def cache_folder(*parts: str) -> Path:
    root = os.environ.get("SKINLAB_CACHE") or platformdirs.user_cache_dir("skinlab")
    folder = Path(root, *parts).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` only once it is whole and on disk."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Clears what a killed `replacing` left behind. The caller holds the folder's lock."""
    for path in folder.glob(".*.partial"):
        path.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def digest(content: object) -> str:
    """32 hex digits that identify bytes, or anything that JSON can hold."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:32]


@cache
def source_digest(path: Path) -> str:
    """Of a Python file or package. Read once, so that an edit during a sweep does not relabel loaded code."""
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return digest([digest(file.read_bytes()) for file in files])


def code_digest(definition: type) -> str:
    """Of the file that defines a class or, in a notebook, of the class's compiled methods."""
    file = getattr(inspect.getmodule(definition), "__file__", None)
    if file:
        return source_digest(Path(file))
    methods = [value for kind in definition.__mro__ for value in vars(kind).values() if inspect.isfunction(value)]
    # Later versions of the format depend on reference counts, which change from call to call.
    return digest(b"".join(marshal.dumps(method.__code__, 2) for method in methods))
