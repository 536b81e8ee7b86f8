"""Scripted policies by game and name, and the two that play every game."""

import importlib
import importlib.util
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ethogram.envs.core.settings import Setting, real
from ethogram.envs.errors import InputError, unknown
from ethogram.policies.answers import draw, settle
from ethogram.policies.decision import Answer, Choice, Decision, Policy, derive

Rule = TypeVar("Rule", bound=Callable[..., Answer])
_DRAWS = Setting("draws", "give only the drawn action, as a model without probabilities does", (False, True))


@dataclass(frozen=True)
class Script:
    rule: Callable[..., Answer]
    """Takes a decision, then its parameters by keyword."""
    ranges: Mapping[str, tuple[float, float]]
    reads: bool

    @property
    def defaults(self) -> dict[str, float]:
        return {name: inspect.signature(self.rule).parameters[name].default for name in self.ranges}

    @property
    def about(self) -> str:
        return (inspect.getdoc(self.rule) or "").partition("\n")[0]


_SCRIPTS: dict[str, dict[str, Script]] = {}


def scripted(game: str, /, reads: bool = False, **ranges: tuple[float, float]) -> Callable[[Rule], Rule]:
    """A decorator that offers a function of a `Decision` as the agent `scripted:ITS-NAME`.

    Args:
        game: The game's name without its version, such as "haggle".
        reads: Whether it is asked the comprehension probes.
        **ranges: The least and greatest value of each numeric parameter, which a spec can then set.

    Returns:
        The decorator. Underscores in the function's name become hyphens in the spec.
    """

    def register(rule: Rule) -> Rule:
        scripts = _SCRIPTS.setdefault(re.sub(r"_v\d+$", "", game), {})
        scripts[rule.__name__.replace("_", "-")] = Script(rule, ranges, reads)
        return rule

    return register


def scripts_for(game: str) -> dict[str, Script]:
    module = f"ethogram.policies.scripted.{game}"
    if game.isidentifier() and importlib.util.find_spec(module):
        importlib.import_module(module)
    return _SCRIPTS["*"] | _SCRIPTS.get(game, {})


@dataclass(frozen=True)
class ScriptedPolicy:
    rule: Callable[..., Answer]
    parameters: dict[str, float]
    reads: bool
    lapse: float
    draws: bool
    remembers = False

    def __call__(self, decision: Decision) -> Answer:
        answer = self.rule(decision, **self.parameters)
        if not (self.lapse or self.draws) or decision.form or not decision.order:
            return answer
        choice, count = settle(answer, decision), len(decision.order)
        if self.lapse and choice.action is not None:
            mixed = tuple((1 - self.lapse) * p + self.lapse / count for p in choice.shares(count))
            choice = Choice(draw(mixed, derive(decision.seed, "lapse")), mixed)
        return replace(choice, probabilities=None) if self.draws else choice


def build(game: str, name: str, given: Mapping[str, Any]) -> Policy:
    """Every scripted policy also takes `lapse`, its share of random choices, and `draws`."""
    scripts = scripts_for(game)
    if name not in scripts:
        raise unknown(f"scripted agent for {game}", name, scripts)
    script, where = scripts[name], f"scripted:{name}"
    ranges = {**script.ranges, "lapse": (0.0, 1.0)}
    for key in given.keys() - {*ranges, "draws"}:
        raise unknown("key", key, [*ranges, "draws", "name"], where)
    try:
        values = script.defaults | {key: real(key, given[key], *ranges[key]) for key in given if key in ranges}
        draws = bool(_DRAWS.read(given.get("draws", False)))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    lapse = values.pop("lapse", 0.0)
    return ScriptedPolicy(script.rule, values, script.reads, lapse, draws)


@scripted("*", reads=True)
def random(decision: Decision) -> Answer:
    """Every option with the same probability."""
    if decision.form:
        return decision.form.example(decision.rng)  # type: ignore[no-any-return]
    return [1 / len(decision.order)] * len(decision.order) if decision.order else None


@scripted("*", reads=True)
def first(decision: Decision) -> Answer:
    """Always the first place shown. A form is filled in the same way each time."""
    if decision.form:
        return decision.form.example(np.random.default_rng(0))  # type: ignore[no-any-return]
    return certain(decision.order[0], decision) if decision.order else None


def certain(option: int, decision: Decision) -> list[float]:
    return [float(index == option) for index in range(len(decision.order))]
