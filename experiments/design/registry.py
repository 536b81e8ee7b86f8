"""The studies that this process knows: the built-in ones, which are imported when first used, and plug-ins."""

import importlib
import re
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

import gymnasium
import pettingzoo

from ethogram.envs.errors import InputError, unknown
from ethogram.envs.files import plugins
from ethogram.experiments.design.siblings import Declared, Siblings
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.trajectory import Condition
from ethogram.policies.rl.config import CONFIGS, TrainingConfig

BUILT_IN: dict[str, str] = {}
"""By name, the module that declares each built-in study. `experiments.studies` fills this."""
_known: dict[str, Siblings] = {}


def register_game(study: str, name: str, game: Any, vector: str | None = None) -> None:
    """`game` is a class or its entry point. This is what `pettingzoo.make`, `gymnasium.make` and `train` need."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Overriding environment")  # as when a notebook's cell is run again
        pettingzoo.register("parallel", f"ethogram/{name}", game)
        pettingzoo.register("aec", f"ethogram/{name}", "ethogram.envs.core.game:aec", kwargs={"game": game})
        entry = "ethogram.experiments.learning.single_agent:SingleAgentEnv"
        gymnasium.register(f"ethogram/{name}", entry, kwargs={"game": game}, vector_entry_point=vector)
    CONFIGS[name.rpartition("-v")[0]] = cache(partial(_training_of, study))


def retire_game(name: str, successor: str) -> None:
    """Making the environment `name` is from now on an error that names its successor."""

    def refuse(**arguments: object) -> NoReturn:
        raise InputError(f"ethogram/{name} has been replaced. Use ethogram/{successor}.")

    pettingzoo.register("parallel", f"ethogram/{name}", refuse)
    pettingzoo.register("aec", f"ethogram/{name}", refuse)
    gymnasium.register(f"ethogram/{name}", refuse)


def _training_of(name: str) -> TrainingConfig | None:
    study = find(name)
    return study.training and study.training.for_game(study.game)


def register(study: Declared | str | Path) -> Study:
    """Make a study known by its name, to `run`, `train`, `pettingzoo.make` and `gymnasium.make`.

    A game named "haggle_v0" is then made as "ethogram/haggle-v0". Commands register the plug-ins that they are given.

    Args:
        study: A study, or a dict of its designs by name; the path of a Python file that declares a `STUDY`; or an
            installed plug-in's name.

    Returns:
        The study, or the first of its designs.

    Raises:
        InputError: If it is no study, or has the name of a built-in one.
    """
    return find(str(study) if isinstance(study, str | Path) else add(study))


def add(declared: Declared) -> str:
    """Make a study known to this process. Gives its name."""
    siblings = Siblings(declared)
    name, game = siblings.first.name, siblings.first.game
    if name in BUILT_IN:
        if declared is not find(name) and declared is not designs_of(name).declared:
            raise InputError(f"the name '{name}' is taken by a built-in study.")
    elif name not in _known or (declared is not _known[name].declared and declared is not _known[name].first):
        # `register` returns the first design, and adding that again must not drop its siblings.
        _known[name] = siblings
        if game.name() not in BUILT_IN and re.fullmatch(r"[\w-]+", game.name()):
            register_game(name, f"{game.name()}-v{game.game_version()}", game)
    return name


def _installed() -> dict[str, Callable[[], Declared]]:
    """Also adds the studies of the plug-in files that were given."""
    for declared in plugins.declared("STUDY"):
        if Siblings(declared).first.name not in _known:
            add(declared)
    return plugins.installed("ethogram.studies")


def names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *_installed(), *_known]))


def designs_of(name: str, where: str = "") -> Siblings:
    """All of a study's designs. `name` may also be a Python file that declares a `STUDY`."""
    if name.endswith(".py"):
        if not hasattr(module := plugins.add_file(name), "STUDY"):
            raise InputError(f"{name}: declares no STUDY.")
        return _known[add(module.STUDY)]
    if name in BUILT_IN and name not in _known:
        _known[name] = Siblings(importlib.import_module(BUILT_IN[name]).STUDY)
    installed = {} if name in _known else _installed()
    if name in _known:
        return _known[name]
    if name not in installed:
        raise unknown("study", name, names(), where)
    return _known[add(installed[name]())]


def find(name: str, where: str = "") -> Study:
    """A study's first design, which stands for the study."""
    return designs_of(name, where).first


def design_of(name: str, context: Condition) -> Study:
    """The design that plays and scores one of a study's contexts."""
    return designs_of(name).design_of(context)


def stored(name: str, folder: object) -> Study:
    """The study of a stored run. A run names its study and never a file, so opening one runs no code that it chose."""
    if name not in _known and name not in names():
        raise InputError(
            f"{folder}: holds the study '{name}', which is a plug-in. Install it, or add --plugin FILE.py."
        )
    return find(name)
