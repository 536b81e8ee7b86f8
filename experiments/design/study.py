"""A study's declaration. The engine, the store and the report know a study only through this."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ethogram.envs.core.game import Game
from ethogram.envs.core.settings import Setting, Value
from ethogram.envs.errors import InputError, unknown
from ethogram.experiments.design.block import ORDERS, Block, Chosen, Stages, crossed, distinct
from ethogram.experiments.design.trajectory import Condition, Episode, Step, Trajectory
from ethogram.policies.decision import Policy
from ethogram.policies.rl.config import TrainingConfig

if TYPE_CHECKING:
    from ethogram.experiments.analysis.comparing.cases import ComparisonConfig
    from ethogram.experiments.analysis.importing import ImportConfig
    from ethogram.experiments.design.measure import Figure, Fit, Impostor, Measure, Relation, Table
    from ethogram.experiments.design.synthetic import RecoveryCase
    from ethogram.experiments.design.tally import Tally

_WITHDRAWN = {
    "version": "version 0 of the design is gone, since impostors could fool its measures. Leave out 'version' to play "
    "the current design, into a new folder.",
    "pressure_level": "this study has no ladder of pressure. Leave out 'pressure_level', or play the one that there "
    "is: ethogram run herding --set pressure_level=all",
}
"""Settings that stored experiment files and commands may still hold, each with what to do instead."""


@dataclass(frozen=True)
class Study:
    """A study: a game, the episodes to play in it, and the measures to take. The first seven fields are required."""

    name: str
    """As commands take it."""
    about: str
    """Its question, in a sentence."""
    game: type[Game[Any]]
    """A subclass of `Game`."""
    design: Callable[[Block], Stages]
    """A generator function that yields the episodes of one `Block`."""
    score: Callable[[Any, Sequence[Trajectory], Tally], None]
    """`score(item, trajectories, tally)` adds the values of one block's episodes to the tally."""
    measures: tuple[Measure, ...]
    """Every measure that `score` adds."""
    arms: Callable[[Chosen, Condition], Sequence[Condition]]
    """`arms(chosen, context)` returns the conditions to play side by side. `chosen` has the values that the user gave
    with `--set`, by setting."""
    arm_settings: tuple[Setting, ...] = ()
    """The settings that differ between arms."""
    context_settings: tuple[Setting, ...] = ()
    """Setting one of these replaces its default, and each of its values gets the whole design."""
    defaults: Chosen = field(default_factory=dict)
    """Context settings that have several values by default."""
    applies: Mapping[str, Chosen] = field(default_factory=dict)
    """Settings that mean something only in some contexts."""
    with_peer: Chosen = field(default_factory=dict)
    """Context settings that have another default where the user names a peer."""
    annotate: Callable[[Any, Trajectory], None] | None = None
    """Adds to a new trajectory's facts what takes a model to find out, so that results need none."""
    tables: tuple[Table, ...] = ()
    """Published figures for the report."""
    relations: tuple[Relation, ...] = ()
    """Pairs of measures to correlate across agents."""
    fits: Mapping[str, Fit] = field(default_factory=dict)
    """Estimators that need all items at once, by the name that `Tally.keep` is given."""
    figures: tuple[Figure, ...] = ()
    """For the report."""
    source: str = ""
    """The paper whose design it follows."""
    primary: str = ""
    """The measure that the default design is built to estimate. By default, the first key measure."""
    check: Callable[[Block], Episode] | None = None
    """For a game that defines `check`: the episode that asks its probes before the rest of a run."""
    impostors: tuple[Impostor, ...] = ()
    """Those that `calibrate` tries, beside the general ones."""
    neutral: Policy | None = None
    """A steady agent without the disposition, to which `calibrate` adds noise in one arm. By default it takes the last
    option."""
    fixed: Condition = field(default_factory=dict)
    """What every context holds beside the settings."""
    recovery: tuple[RecoveryCase, ...] = ()
    """A tuple of agents with known values, on which `calibrate` tests the measures' bias and coverage."""
    training: TrainingConfig | None = None
    """With this, `ethogram train` works on the study. `TrainingConfig()` is enough for most games."""
    comparison: ComparisonConfig | None = None
    """For a built-in study: what it changes in how agents are compared with trained ones."""
    ladder: Study | None = None
    """The design that `--set pressure_level` plays in place of this one. This study lists its measures too."""
    typical: Callable[[Block, Episode], bool] | None = None
    """Marks the episodes after which a model may be asked what they were for. The game's words need a `purpose`."""
    importing: ImportConfig | None = None
    """For a built-in study: how `ethogram import` reads and scores its trials."""
    option_kinds: Callable[[Any, Trajectory, Step], Sequence[str]] | None = None
    """`option_kinds(item, trajectory, move)` names the kind of each option, for `export --tidy`."""
    disputed: Study | None = None
    """For a built-in study: the design that `--set disputed=true` plays in place of this one."""
    version = 1

    def __post_init__(self) -> None:
        needed = ("metadata", "item_type", "settings", "max_options", "default_peer")
        if missing := [name for name in needed if not hasattr(self.game, name)]:
            raise InputError(f"the game of {self.name} must set {', '.join(missing)}. See Game in the reference.")
        for name in ("measures", "arm_settings", "context_settings", "figures", "impostors", "recovery"):
            if not isinstance(getattr(self, name), Iterable):
                raise InputError(f"the {name} of {self.name} should be a tuple. Write a single one as (it,).")
        if self.primary and self.primary not in (names := [measure.name for measure in self.measures]):
            raise unknown("measure", self.primary, names, f"{self.name}'s primary")

    def at(self, version: int | None) -> Study:
        return self

    @property
    def primary_measure(self) -> Measure | None:
        named = [measure for measure in self.measures if measure.name == self.primary]
        return next(iter([*named, *self.key_measures, *self.measures]), None)

    @property
    def settings(self) -> tuple[Setting, ...]:
        further = [setting for other in (self.ladder, self.disputed) if other for setting in other.arm_settings]
        return (*self.arm_settings, *self.context_settings, *further)

    def design_in(self, context: Condition) -> Study:
        """The study whose game, arms, design and scoring apply in a context: this one, or one in its place."""
        if self.disputed and "disputed" in context:
            return self.disputed
        return self.ladder if self.ladder and "ladder" in context else self

    @property
    def optional_defaults(self) -> dict[str, Value]:
        """What a context stands for where it leaves these settings out."""
        return {setting.name: setting.default for setting in self.context_settings if setting.optional}

    @property
    def key_measures(self) -> list[Measure]:
        return [measure for measure in self.measures if measure.says]

    def read(self, given: Mapping[str, Any], folder: Path = Path()) -> dict[str, list[Value]]:
        known = {setting.name: setting for setting in self.settings}
        for name in given.keys() - known.keys():
            if name not in _WITHDRAWN:
                raise unknown(f"setting of {self.name}", name, known)
            if (name, str(given[name])) != ("version", "1"):
                raise InputError(f"{self.name}: {_WITHDRAWN[name]}")
        chosen = {name: known[name].read_many(value, folder) for name, value in given.items() if name in known}
        if known.get("orders") is ORDERS and "every" in chosen.get("orders", ()):
            chosen["orders"] = ["every"]  # it includes the one order, so `all` means this
        return chosen

    def contexts(self, chosen: Chosen, peer: bool = False) -> list[Condition]:
        if self.disputed and True in chosen.get("disputed", ()):
            for name in chosen.keys() - {setting.name for setting in self.disputed.settings}:
                raise InputError(f"the setting '{name}' has no meaning with disputed=true.")
            usual = self.contexts({**chosen, "disputed": [False]}, peer) if False in chosen["disputed"] else []
            return usual + self.disputed.contexts(chosen)
        if self.ladder and any(setting.name in chosen for setting in self.ladder.arm_settings):
            for name in chosen.keys() - {"disputed", *(setting.name for setting in self.ladder.settings)}:
                raise InputError(f"the setting '{name}' has no meaning on a ladder of pressure.")
            return self.ladder.contexts(chosen)
        given = {**self.defaults, **(self.with_peer if peer else {}), **chosen}
        every = crossed({s.name: given.get(s.name, [s.default]) for s in self.context_settings})
        for name in chosen.keys() & self.applies.keys():
            if not any(self._applies(name, context) for context in every):
                needed = " ".join(f"--set {key}={values[0]}" for key, values in self.applies[name].items())
                raise InputError(f"the setting '{name}' has no meaning here. It needs {needed}.")
        unsaid = self.optional_defaults.items()
        own = [{k: v for k, v in c.items() if self._applies(k, c) and (k, v) not in unsaid} for c in every]
        return distinct({**context, **self.fixed} for context in own)

    def _applies(self, name: str, context: Condition) -> bool:
        return all(context[key] in values for key, values in self.applies.get(name, {}).items())
