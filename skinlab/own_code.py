"""Finds the source that a user's class depends on, without running any of it."""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from skinlab.files import code_digest, digest, source_digest


def is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))


@cache
def own_code_digest(definition: type) -> str:
    """Of the class's file and the user's modules that it imports, or of its whole package if that is installed."""
    module = inspect.getmodule(definition)
    if module is None or not getattr(module, "__file__", None) or not module.__spec__:
        return code_digest(definition)
    if is_installed(Path(str(module.__file__))):
        return digest([source_digest(place) for place in _places(module.__name__.partition(".")[0])])
    files, waiting = {module.__name__: Path(str(module.__file__))}, [module.__name__]
    while waiting:
        name = waiting.pop()
        for imported in _imports(name, files[name]):
            if imported not in files and (file := _own_file(imported)):
                files[imported] = file
                waiting.append(imported)
    return digest({name: source_digest(file) for name, file in files.items()})


def _imports(name: str, file: Path) -> Iterator[str]:
    """Also those inside functions. `from a import b` gives `a.b` too, which may be a module."""
    package = name if file.name == "__init__.py" else name.rpartition(".")[0]
    with suppress(SyntaxError, ValueError, ImportError):  # Python reports these itself, if it runs the file
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))


def _own_file(name: str) -> Path | None:
    package, *inner = name.split(".")
    if package == "skinlab" or package in sys.stdlib_module_names:
        return None
    paths = [place.joinpath(*inner) for place in _places(package) if not is_installed(place)]
    files = [file for path in paths for file in (path / "__init__.py", path.with_suffix(".py"))]
    return next(filter(Path.is_file, files), None)


def _places(package: str) -> list[Path]:
    """A top-level package's folders, or a single module's file."""
    spec = getattr(sys.modules[package], "__spec__", None) if package in sys.modules else find_spec(package)
    return [Path(place) for place in spec.submodule_search_locations or [spec.origin] if place] if spec else []
