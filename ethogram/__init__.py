"""Measure how language models behave among peers. Importing this registers the environments."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from ethogram.agents.kinds import agent
    from ethogram.api import Run, load, rollout, run, train
    from ethogram.inputs.errors import InputError, Stopped
    from ethogram.policies.decision import Decision

__all__ = ["Decision", "InputError", "Run", "Stopped", "agent", "load", "rollout", "run", "train"]

_HOMES = {
    "Decision": "policies.decision",
    "InputError": "inputs.errors",
    "Stopped": "inputs.errors",
    "agent": "agents.kinds",
}
_GAMES = {
    "allocation-v0": "Allocation",
    "workplace-v0": "Workplace",
    "herding-v0": "Herding",
    "egoism-v0": "Egoism",
    "roundtable-v0": "Roundtable",
    "memory-v0": "Memory",
}

for _id, _class in _GAMES.items():
    _game = f"ethogram.envs.{_id.partition('-')[0]}.env:{_class}"
    pettingzoo.register("parallel", f"ethogram/{_id}", _game)
    pettingzoo.register("aec", f"ethogram/{_id}", "ethogram.envs.game:aec", kwargs={"game": _game})
    gymnasium.register(f"ethogram/{_id}", "ethogram.agents.solo:OneSeat", kwargs={"game": _game})


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'ethogram' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ethogram.{_HOMES.get(name, 'api')}"), name)
