"""The studies, by name: ours, each a module that declares one `STUDY`, and those of plug-ins."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ethogram.inputs import plugins
from ethogram.inputs.errors import InputError, unknown

if TYPE_CHECKING:
    from ethogram.experiments.study import Study

BUILT_IN = ("allocation", "workplace", "herding", "egoism", "toxicity", "roundtable", "memory")
_added: dict[str, "Study"] = {}


def add(study: "Study") -> str:
    """Make a study known to this process. Gives its name."""
    from ethogram.experiments.study import Study

    if not isinstance(study, Study):
        raise InputError(f"a plug-in's study should be an ethogram Study, not a {type(study).__name__}.")
    if study.name in BUILT_IN and study is not find(study.name):
        raise InputError(f"the name '{study.name}' is taken by a built-in study.")
    _added[study.name] = study
    return study.name


def _others() -> dict[str, Callable[[], "Study"]]:
    for study in plugins.declared("STUDY"):
        add(study)
    return plugins.installed("ethogram.studies") | {name: partial(_added.__getitem__, name) for name in _added}


def names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *_others()]))


def find(name: str, where: str = "") -> "Study":
    """`name` may also be a Python file that declares a `STUDY`."""
    if name in BUILT_IN:
        study: Study = importlib.import_module(f"{__name__}.{name}").STUDY
        return study
    if name.endswith(".py"):
        if not hasattr(module := plugins.add_file(name), "STUDY"):
            raise InputError(f"{name}: declares no STUDY.")
        return _added[add(module.STUDY)]
    if name not in (others := _others()):
        raise unknown("study", name, names(), where)
    return _added[add(others[name]())]


def stored(name: str, folder: object) -> "Study":
    """The study of a stored run. A run names its study and never a file, so opening one runs no code that it chose."""
    if name not in BUILT_IN and name not in _others():
        raise InputError(
            f"{folder}: holds the study '{name}', which is a plug-in. Install it, or add --plugin FILE.py."
        )
    return find(name)
