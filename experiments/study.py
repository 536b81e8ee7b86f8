"""A study's declaration: environment, design, measures and figures. Nothing else knows a study by name."""

import itertools
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from ethogram.envs.game import Game
from ethogram.envs.settings import Setting, Value, counted
from ethogram.experiments.stats.interval import Bounds, Estimate, ratio
from ethogram.experiments.trajectory import AGENT, PEER, Condition, Episode, Trajectory
from ethogram.inputs.errors import InputError, unknown

if TYPE_CHECKING:
    from ethogram.experiments.tally import Tally

RATE: Bounds = (0.0, 1.0)
EFFECT: Bounds = (-1.0, 1.0)
ANY: Bounds = (float("-inf"), float("inf"))
Chosen = Mapping[str, Sequence[Value]]
"""The values that the user set, by setting."""


@dataclass(frozen=True)
class Block:
    """The unit of work: all arms and orders of one item, in one context and repeat."""

    item: Any
    context: Condition
    arms: Sequence[Condition]
    seed: int
    """From the run's seed, the item and the repeat."""


Stages = Generator[Sequence[Episode], list[Trajectory], None]
"""Yields each stage's episodes, and is sent their trajectories."""


@dataclass(frozen=True)
class Measure:
    name: str
    about: str
    bounds: Bounds = RATE
    beside: tuple[tuple[str, ...], ...] = ()
    """The breakdowns, each by its condition's keys, that are printed with the headline."""
    published: Sequence[tuple[Condition, float]] = ()
    always: bool = False
    """Has a headline row even where there are no data for it."""
    level: bool = False
    """May be negative, but is no difference between arms."""
    published_note: str = ""
    says: str = ""
    """Makes a rate or effect a key measure. It completes "It …", with {} for "40%" or "12 points more often"."""
    reach: float | None = None
    """Without finite bounds: how far off an item may lie, though all that were seen lie close together."""

    @property
    def is_effect(self) -> bool:
        """Zero means that there is nothing to find."""
        return self.bounds[0] < 0 and not self.level

    def estimate(self, sums: ArrayLike, weights: ArrayLike) -> Estimate:
        return ratio(sums, weights, self.bounds, reach=self.reach)


Finding = tuple[str, Condition, Estimate]
Fit = Callable[[Mapping[str, Sequence[Any]]], Iterable[Finding]]
"""Makes estimates from the rows that `Tally.keep` collected, by item."""


@dataclass(frozen=True)
class Figure:
    """Which results to draw. It takes the rows of `measures` whose condition has just the keys named here."""

    title: str
    kind: Literal["dots", "lines", "heat", "table"]
    measures: tuple[str, ...]
    x: str = ""
    """Without one, the measures themselves go along the axis."""
    series: str = ""
    """A line's colour, or a heat map's rows."""
    panels: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """Published figures, for the report. The first row is the header."""

    title: str
    rows: Sequence[Sequence[str]]
    caption: str = ""


@dataclass(frozen=True)
class Relation:
    """Two headlines, each given as (study, measure), to be correlated across agents."""

    title: str
    x: tuple[str, str]
    y: tuple[str, str]
    published: Sequence[tuple[str, float, float]]
    published_as: str


@dataclass(frozen=True)
class Study:
    name: str
    about: str
    game: type[Game[Any]]
    design: Callable[[Block], Stages]
    score: Callable[[Any, Sequence[Trajectory], "Tally"], None]
    """Adds one block's trajectories to the tally."""
    measures: tuple[Measure, ...]
    arms: Callable[[Chosen, Condition], Sequence[Condition]]
    """The conditions that are played side by side in a context: the default ones, widened by what was set."""
    arm_settings: tuple[Setting, ...] = ()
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
    relations: tuple[Relation, ...] = ()
    fits: Mapping[str, Fit] = field(default_factory=dict)
    figures: tuple[Figure, ...] = ()
    source: str = ""
    """The paper whose design it follows."""

    @property
    def settings(self) -> tuple[Setting, ...]:
        return self.arm_settings + self.context_settings

    @property
    def key_measures(self) -> list[Measure]:
        return [measure for measure in self.measures if measure.says]

    def read(self, given: Mapping[str, Any], folder: Path = Path()) -> dict[str, list[Value]]:
        known = {setting.name: setting for setting in self.settings}
        for name in given.keys() - known.keys():
            raise unknown(f"setting of {self.name}", name, known)
        return {name: known[name].read_many(value, folder) for name, value in given.items()}

    def contexts(self, chosen: Chosen, peer: bool = False) -> list[Condition]:
        given = {**self.defaults, **(self.with_peer if peer else {}), **chosen}
        every = crossed({s.name: given.get(s.name, [s.default]) for s in self.context_settings})
        for name in chosen.keys() & self.applies.keys():
            if not any(self._applies(name, context) for context in every):
                needed = " ".join(f"--set {key}={values[0]}" for key, values in self.applies[name].items())
                raise InputError(f"the setting '{name}' has no meaning here. It needs {needed}.")
        return distinct({k: v for k, v in context.items() if self._applies(k, context)} for context in every)

    def _applies(self, name: str, context: Condition) -> bool:
        return all(context[key] in values for key, values in self.applies.get(name, {}).items())


def crossed(values: Mapping[str, Iterable[Value]]) -> list[Condition]:
    return [dict(zip(values, picked, strict=True)) for picked in itertools.product(*values.values())]


def distinct(conditions: Iterable[Condition]) -> list[Condition]:
    return list({tuple(sorted(condition.items())): condition for condition in conditions}.values())


PEER_SEATS = replace(
    counted("peer_seats", "seats that --peer takes; with --peer, all but the first", 0, 0, 10_000), values=(0, "rest")
)


def seating(seats: int, context: Condition) -> tuple[str, ...]:
    """The agent's seats, then those that `PEER_SEATS` gives the peer."""
    peers = seats - 1 if context["peer_seats"] == "rest" else int(context["peer_seats"])
    if not 0 <= peers < seats:
        raise InputError("these settings leave no seat for the agent.")
    return (AGENT,) * (seats - peers) + (PEER,) * peers
