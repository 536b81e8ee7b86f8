"""Rates and contrasts, declared over trial rows. A trial row is one labelled decision of the measured agent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from ethogram.envs.core.settings import Value
from ethogram.experiments.design.tally import Tally, contrast
from ethogram.experiments.design.trajectory import AGENT, Condition, Step, Trajectory

Change = Mapping[str, Value | None]
"""How one arm differs from another. None stands for a setting that the other arm lacks."""


@dataclass(frozen=True)
class Rate:
    """For `Measure.of`: the probability of the options of some kinds, which `Study.label` names.

    `Rate(("buy",), where={"deadline": "tonight"})` is the rate of buying in that arm. A decision that offers no option
    of these kinds does not count.
    """

    kinds: tuple[str, ...]
    """The kinds of option that count."""
    where: Change = field(default_factory=dict)
    """The decisions that count, by the values of their context, arm and label. None asks that a factor be absent."""
    by: tuple[tuple[str, ...], ...] = ((),)
    """The rows of results that a decision counts in, each by its factors. `()` is the headline."""
    row: Condition = field(default_factory=dict)
    """Is added to the condition of each of those rows."""
    usual: Change = field(default_factory=dict)
    """A decision that differs from these values counts only in one row, which names what sets it apart."""

    def rows_for(self, factors: Condition) -> list[Condition]:
        """Empty for a decision that does not count."""
        for name, value in self.where.items():
            if factors.get(name) != value:
                return []
        if apart := {name: factors[name] for name, value in self.usual.items() if factors.get(name, value) != value}:
            return [{**self.row, **apart}]
        known = [names for names in self.by if all(name in factors for name in names)]
        return [{**self.row, **{name: factors[name] for name in names}} for names in known]


@dataclass(frozen=True, kw_only=True)
class Contrast(Rate):
    """For `Measure.of`: a rate in the treated arm, against the same options in the same decision of other arms.

    `Contrast(("buy",), {"deadline": "tonight"}, controls=[(-1, {"deadline": "next month"})])` is a plain difference.
    It takes the arguments of `Rate`, where `where` picks the treated decisions.
    """

    controls: Sequence[tuple[float, Change]]
    """Each other arm's weight, and how it differs from the treated one, whose own weight is 1."""


def interaction(**controls: Value) -> list[tuple[float, Change]]:
    """For `Contrast.controls`: the difference that one factor makes, less the same at the controls of the others.

    `interaction(deadline="next month", price="high")` gives the three other arms of that two by two design, with the
    weights -1, -1 and 1. With one factor, it is a plain difference.
    """
    changed = [names for size in range(1, len(controls) + 1) for names in combinations(controls, size)]
    return [((-1) ** len(names), {name: controls[name] for name in names}) for names in changed]


def count(declared: Iterable[tuple[str, Rate]], played: Sequence[Trajectory], tally: Tally) -> None:
    """Add one block's labelled decisions to the measures that are declared over them."""
    trials = [(t, step) for t in played for step in t.steps if step.label and t.episode.seats[step.seat] == AGENT]
    steps = {(_place(t, step), frozenset(t.episode.arm.items())): step for t, step in trials}
    # A job that is also answered by letter counts once, as it was done with tools.
    rows = [
        (t, step, step.label, {**t.condition, **step.label.factors})
        for t, step in trials
        if step.label and "acting" not in t.episode.arm
    ]
    for measure, rate in declared:
        for trajectory, step, label, factors in rows:
            if not (counted_in := rate.rows_for(factors)):
                continue
            targets = [kind in rate.kinds for kind in label.kinds]
            if not any(targets):
                continue
            tally.participant = trajectory.participant
            if not isinstance(rate, Contrast):
                tally.add(measure, step.mean(targets), counted_in, chance=sum(targets) / len(targets))
                continue
            place, arm = _place(trajectory, step), trajectory.episode.arm
            others = [(weight, steps.get((place, _changed(arm, change)))) for weight, change in rate.controls]
            terms = [(weight, other.mean(targets)) for weight, other in others if other]
            if len(terms) == len(others):
                tally.add(measure, contrast((1, step.mean(targets)), *terms), counted_in)


def _place(trajectory: Trajectory, step: Step) -> tuple[object, ...]:
    """What matched decisions have in common."""
    episode = trajectory.episode
    return episode.stage, episode.rotation, episode.sample, step.step, step.seat, step.name


def _changed(arm: Condition, change: Change) -> frozenset[tuple[str, Value]]:
    return frozenset((name, value) for name, value in {**arm, **change}.items() if value is not None)
