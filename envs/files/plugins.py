"""Studies and kinds of agent from other packages, through entry points, and from local files."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from ethogram.envs.errors import InputError
from ethogram.envs.files.modules import fault, load_module

VARIABLE = "ETHOGRAM_PLUGINS"


def add_file(path: str | Path) -> ModuleType:
    """Load a file of plug-ins, here and in the workers that this process starts."""
    module, files = load_module(name := str(Path(path).expanduser().resolve())), _files()
    os.environ[VARIABLE] = os.pathsep.join(dict.fromkeys([*files, name]))
    return module


def _files() -> list[str]:
    return list(filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)))


def declared(attribute: str) -> list[Any]:
    """What each local file has under that name."""
    return [getattr(module, attribute) for module in map(load_module, _files()) if hasattr(module, attribute)]


def installed(group: str) -> dict[str, Callable[[], Any]]:
    """A loader for each entry point, so that a broken package troubles only those who use it."""
    from importlib.metadata import entry_points

    return {point.name: functools.partial(_load, point) for point in entry_points(group=group)}


def _load(point: Any) -> Any:
    try:
        return point.load()
    except Exception as error:
        raise InputError(f"the plug-in '{point.name}' ({point.value}) can't be loaded: {fault(error)}") from None
