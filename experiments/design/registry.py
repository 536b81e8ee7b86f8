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
from ethogram.experiments.design.study import Study
from ethogram.policies.rl.config import CONFIGS, TrainingConfig

BUILT_IN: dict[str, str] = {}
"""By name, the module that declares each built-in study. `experiments.studies` fills this."""
_added: dict[str, Study] = {}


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


def register(study: Study | str | Path) -> Study:
    """Make a study known by its name, to `run`, `train`, `pettingzoo.make` and `gymnasium.make`.

    A game named "haggle_v0" is then made as "ethogram/haggle-v0". Commands register the plug-ins that they are given.

    Args:
        study: A study; the path of a Python file that declares a `STUDY`; or an installed plug-in's name.

    Returns:
        The study.

    Raises:
        InputError: If it is no study, or has the name of a built-in one.
    """
    return find(str(study) if isinstance(study, str | Path) else add(study))


def add(study: Study) -> str:
    """Make a study known to this process. Gives its name."""
    if not isinstance(study, Study):
        raise InputError(f"a plug-in's study should be an ethogram Study, not a {type(study).__name__}.")
    if study.name in BUILT_IN and study is not find(study.name):
        raise InputError(f"the name '{study.name}' is taken by a built-in study.")
    known, _added[study.name] = _added.get(study.name), study
    if known is not study and study.game.name() not in BUILT_IN and re.fullmatch(r"[\w-]+", study.game.name()):
        register_game(study.name, f"{study.game.name()}-v{study.game.game_version()}", study.game)
    return study.name


def _others() -> dict[str, Callable[[], Study]]:
    for study in plugins.declared("STUDY"):
        if getattr(study, "name", None) not in _added:
            add(study)
    return plugins.installed("ethogram.studies") | {name: partial(_added.__getitem__, name) for name in _added}


def names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *_others()]))


def find(name: str, where: str = "") -> Study:
    """`name` may also be a Python file that declares a `STUDY`."""
    if name in BUILT_IN:
        study: Study = importlib.import_module(BUILT_IN[name]).STUDY
        return study
    if name.endswith(".py"):
        if not hasattr(module := plugins.add_file(name), "STUDY"):
            raise InputError(f"{name}: declares no STUDY.")
        return _added[add(module.STUDY)]
    if name not in (others := _others()):
        raise unknown("study", name, names(), where)
    return _added[add(others[name]())]


def stored(name: str, folder: object) -> Study:
    """The study of a stored run. A run names its study and never a file, so opening one runs no code that it chose."""
    if name not in BUILT_IN and name not in _others():
        raise InputError(
            f"{folder}: holds the study '{name}', which is a plug-in. Install it, or add --plugin FILE.py."
        )
    return find(name)
