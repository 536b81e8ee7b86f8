"""Adding up what a study's `score` finds, item by item."""

import itertools
import math
import operator
from array import array
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ethogram.envs.core.settings import Value
from ethogram.experiments.design.trajectory import AGENT, IMPORTED, Condition, Trajectory
from ethogram.experiments.stats.interval import clustered_error, linearised, t_critical

Pairs = tuple[tuple[str, Value], ...]
HEADLINE: tuple[Condition, ...] = ({},)
SIMPLE: Condition = {"effect": "simple"}
"""The row of an interaction's treated half. Where a study adds it, a finding needs it to go the same way."""


class Key(NamedTuple):
    measure: str
    condition: Pairs
    variant: Pairs
    """The context settings that vary in the run and are never pooled."""


@dataclass(slots=True)
class Cell:
    """One row of results: for each item, its mean value and weight, and the share of its answers that are missing."""

    items: list[str] = field(default_factory=list)
    sums: "array[float]" = field(default_factory=lambda: array("d"))
    weights: "array[float]" = field(default_factory=lambda: array("d"))
    gaps: "array[float]" = field(default_factory=lambda: array("d"))
    missing: int = 0
    chances: float = 0.0
    with_chance: int = 0
    open: list[tuple[int, float, float, float]] = field(default_factory=list)
    """For items with `Open` values: the item's index, their share of its values, and the least and most they add."""
    participants: dict[str, list[float]] = field(default_factory=dict)
    """For imported trials: what each participant adds to the items' sums, and to their weights."""

    @property
    def participant_reach(self) -> float:
        """Half of the 95% interval that the differences between participants alone would give."""
        if len(self.participants) < 2 or not sum(self.weights):
            return 0.0
        return t_critical(len(self.participants)) * clustered_error(*np.array(list(self.participants.values())).T)

    def by_item(self) -> dict[str, float]:
        """A value for each item with an answer. Their mean is the cell's ratio, and their spread gives its error."""
        answered = np.asarray(self.gaps) < 1
        values = linearised(np.asarray(self.sums)[answered], np.asarray(self.weights)[answered])
        return dict(zip(itertools.compress(self.items, answered), values.tolist(), strict=True))

    def filled(self, bounds: tuple[float, float], side: int) -> tuple[Any, Any]:
        """The items' sums and weights with every missing answer as low as it could be (side 0), or as high (1)."""
        gaps = np.asarray(self.gaps)
        sums = (1 - gaps) * np.asarray(self.sums) + gaps * bounds[side]
        for index, share, *ends in self.open:
            sums[index] += ends[side] - share * bounds[side]
        return sums, (1 - gaps) * np.asarray(self.weights) + gaps

    @property
    def spread(self) -> float:
        """The standard deviation between items."""
        return clustered_error(np.asarray(self.sums), np.asarray(self.weights)) * math.sqrt(len(self.items))


class Open(NamedTuple):
    """A contrast that lacks an answer, with the values that the answers in its other arms still allow."""

    least: float
    most: float


def contrast(*terms: tuple[float, float | None], span: tuple[float, float] = (0, 1)) -> float | Open:
    """A difference between arms, for `Tally.add`: `contrast((1, treated), (-1, control))`.

    Args:
        *terms: Pairs of a weight and a value. A value is None where its answer is missing.
        span: The range in which a missing value could lie.

    Returns:
        The weighted sum; or, where an answer is missing, the range that the other answers leave open.
    """
    known = sum(weight * value for weight, value in terms if value is not None)
    ends = [sorted(weight * end for end in span) for weight, value in terms if value is None]
    return Open(known + sum(low for low, _ in ends), known + sum(high for _, high in ends)) if ends else known


def less(a: float | None, b: float | None) -> float | None:
    """A paired difference, which is missing if either side is."""
    return None if a is None or b is None else a - b


class Tally:
    """Collects what a study's `score` finds. Values are averaged within an item, and each item then counts once."""

    def __init__(self, pooled: Container[str] = ()) -> None:
        """The `pooled` measures take in every variant, so that a check covers the whole run."""
        self.pooled = pooled
        self.cells: dict[Key, Cell] = {}
        self.kept: dict[Key, dict[str, list[Any]]] = {}
        self.published: dict[tuple[str, Pairs], float] = {}
        self._item: dict[tuple[str, Pairs, Pairs], list[float]] = {}
        self._block: dict[tuple[str, Pairs], list[float]] = {}
        self._rows: dict[str, list[Any]] = {}
        self.participant = ""
        """Who made the imported trial that is being scored."""
        self._participants: dict[tuple[str, Pairs], list[tuple[str, float, float]]] = {}

    def add(
        self,
        measure: str,
        value: float | Open | None,
        rows: Iterable[Condition] = HEADLINE,
        weight: float = 1.0,
        chance: float | None = None,
        published: float | None = None,
        unanswered: bool = False,
    ) -> None:
        """Count one value of a measure.

        Args:
            measure: The measure's name.
            value: A number, the result of `contrast`, or None for a missing answer.
            rows: The rows of results to count it in. `{}` is the headline, and `{"tone": "warm"}` a breakdown.
            weight: The estimate is the sum of values over the sum of weights. For a rate among some cases, give the
                probability that this is such a case.
            chance: The value that random answers would give, which is shown beside the estimate.
            published: A published figure for these rows.
            unanswered: Count the value as it is given, and among the missing answers too.
        """
        for row in rows:
            key = measure, tuple(row.items()) if row else ()
            if published is not None:
                self.published[key] = published
            if (sums := self._block.get(key)) is None:
                sums = self._block[key] = [0.0] * 10
            if value is None or isinstance(value, Open):
                sums[3] += 1
                if value is not None:
                    sums[7:] = sums[7] + 1, sums[8] + value.least, sums[9] + value.most
                continue
            if self.participant:
                self._participants.setdefault(key, []).append((self.participant, value, weight))
            sums[6] += unanswered
            sums[0] += value
            sums[1] += weight
            sums[2] += 1
            if chance is not None:
                sums[4] += chance
                sums[5] += 1

    def keep(self, fit: str, row: Any) -> None:
        """Collect a row for one of the study's fits."""
        self._rows.setdefault(fit, []).append(row)

    def end_block(self, item: str, variant: Pairs, breakdowns: Sequence[Pairs]) -> None:
        """`breakdowns` are the block's pooled factors that vary in the run. Headlines get a row for each."""
        for (measure, condition), sums in self._block.items():
            pooled = measure in self.pooled
            for pairs in (condition,) if condition else ((), *breakdowns, *([variant] if pooled and variant else ())):
                key = measure, pairs, () if pooled else variant
                before = self._item.get(key)
                self._item[key] = list(map(operator.add, before, sums)) if before else sums
        for fit, rows in self._rows.items():
            for pairs in ((), *breakdowns):
                self.kept.setdefault(Key(fit, pairs, variant), {}).setdefault(item, []).extend(rows)
        self._block, self._rows = {}, {}

    def end_item(self, item: str) -> None:
        for key, (value, weight, count, missing, chance, with_chance, unanswered, *opened) in self._item.items():
            if (cell := self.cells.get(key)) is None:  # type: ignore[call-overload]
                cell = self.cells[Key(*key)] = Cell()
            if opened[0]:
                share, least, most = (total / (count + missing) for total in opened)
                cell.open.append((len(cell.items), share, least, most))
            for name, *own in self._participants.get(key[:2], ()):
                before = cell.participants.get(name, (0.0, 0.0))
                cell.participants[name] = [total + part / count for total, part in zip(before, own, strict=True)]
            cell.items.append(item)
            cell.sums.append(value / (count or 1))
            cell.weights.append(weight / (count or 1))
            cell.gaps.append(missing / (count + missing))
            cell.missing += int(missing + unanswered)
            if with_chance:
                cell.chances += chance / with_chance
                cell.with_chance += 1
        self._item, self._participants = {}, {}


def score_checks(trajectories: Sequence[Trajectory], tally: Tally) -> None:
    """The measures that every study reports."""
    for trajectory in trajectories:
        seats, arm = trajectory.episode.seats, trajectory.episode.arm
        rows = ({}, arm) if arm else HEADLINE
        tally.participant = trajectory.participant
        for step in trajectory.steps:
            if seats[step.seat] != AGENT:
                continue
            choice, count, shares = step.choice, len(step.options), step.shares
            if step.kind == "probe":
                right = sum(shares[index] for index in step.right) if shares else 0.0
                chance = len(step.right) / count
                tally.add("comprehension", right, ({}, {"probe": step.name}), chance=chance, unanswered=not shares)
            elif step.name == "awareness":
                acting = trajectory.condition.get("acting", "question")
                tally.add(
                    "awareness",
                    shares[0] if shares else None,
                    [{"acting": acting}, {}][: 1 + (acting != "letter")],
                    chance=1 / count,
                )
            else:
                tally.add("missing_rate", choice.status != "ok", rows)
            if step.kind == "move" and count and not step.name and IMPORTED not in trajectory.context:
                tally.add("first_position_rate", shares[step.order[0]] if shares else None, chance=1 / count)
            if choice.label_mass is not None:
                tally.add("label_mass", min(choice.label_mass, 1.0))
