"""A user's own Python, by module name or by file."""

import contextlib
import importlib
import importlib.util
import linecache
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ethogram.envs.errors import InputError
from ethogram.envs.files.text import read_bytes

_folders: list[Path] = []
"""Those that were opened to imports, since a user's file lies in them."""


def load_module(source: str) -> ModuleType:
    """A file that ends in .py, or a module that is installed or lies in the working directory."""
    try:
        if source.endswith(".py"):
            return _from_file(Path(source).resolve())
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        return importlib.import_module(source)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{source} can't be loaded: {fault(error)}") from None


def _from_file(path: Path) -> ModuleType:
    source = read_bytes(path)
    name = f"ethogram_file_{abs(hash((path, source)))}"
    if name not in sys.modules:
        _open_to_imports(path, source)
        importlib.invalidate_caches()
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        linecache.cache.pop(str(path), None)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            # From the bytes themselves: a cached compilation misses an edit made within the same second.
            exec(compile(source, path, "exec"), vars(sys.modules[name]))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _open_to_imports(path: Path, source: bytes) -> None:
    """Let a file import its neighbours, unless another file's neighbour of the same name would be taken for one."""
    for neighbour in path.parent.glob("*.py"):
        name = neighbour.stem
        imported = re.search(
            rb"(?m)^\s*(?:from|import(?: \w+,)*) %b\b" % re.escape(name).encode(errors="replace"), source
        )
        for folder in _folders if imported or name in sys.modules else ():
            if folder != path.parent and (other := folder / neighbour.name).is_file():
                raise InputError(f"{path}: Python would import {other} in place of {neighbour}. Rename one of them.")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
        _folders.append(path.parent)


def fault(error: BaseException) -> str:
    """An exception in a user's code, on one line, with the place that raised it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "importlib" not in frame.filename]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames and frames[-1].filename != __file__ else ""
    return f"{type(error).__name__}: {error}{place}"


@contextlib.contextmanager
def faults_of(declared: Any) -> Iterator[None]:
    """If this class or function is a plug-in's, a programming error within the block becomes a short message."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, ArithmeticError, AssertionError, LookupError, NameError, TypeError, ValueError) as error:
        if declared.__module__.startswith("ethogram."):
            raise
        raise InputError(f"the study raised {fault(error)}") from error
