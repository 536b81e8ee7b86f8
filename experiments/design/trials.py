"""Rates and contrasts, declared over trial rows. A trial row is one labelled decision of the measured agent."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from ethogram.envs.core.settings import Value
from ethogram.experiments.design.tally import TREATED, Pairs, Tally, contrast
from ethogram.experiments.design.trajectory import Condition, Label, Step, Trajectory

Change = Mapping[str, Value | None]
"""How one arm differs from another. None stands for a setting that the other arm lacks."""
Where = Mapping[str, Value | tuple[Value | None, ...] | None]
"""For each factor, the value that it must have, or a tuple of those that it may have. None stands for its absence."""
_Arm = frozenset[tuple[str, Value]]


@dataclass(frozen=True)
class Rate:
    """For `Measure.of`: the probability of the options of some kinds, which `Study.label` names; or a mean rating.

    `Rate(("buy",), where={"deadline": "tonight"})` is the rate of buying in that arm. A decision that offers no option
    of these kinds does not count. A decision's factors are its context, its arm, its label's factors, and its `step`,
    which counts from 0.
    """

    kinds: tuple[str, ...] = ()
    """The kinds of option that count."""
    where: Where = field(default_factory=dict)
    """The decisions that count, by their factors. A tuple allows several values, and None the factor's absence."""
    by: tuple[tuple[str, ...], ...] = ((),)
    """The rows of results that a decision counts in, each by its factors. `()` is the headline."""
    row: Condition = field(default_factory=dict)
    """Is added to the condition of each of those rows."""
    usual: Change = field(default_factory=dict)
    """A decision that differs from these values counts only in one row, which names what sets it apart."""
    question: str = ""
    """The name of a side question, to count its answers instead of the picks. It has the factors of its step's pick."""
    scale: tuple[float, ...] = ()
    """In place of `kinds`: the value of each option, as in `Rate(question="regret", scale=(1, 2, 3, 4, 5))`."""
    chance: bool = True
    """Whether results show, beside a rate, what random answers would give."""

    def rows_for(self, factors: Condition) -> list[Condition]:
        """Empty for a decision that does not count."""
        for name, wanted in self.where.items():
            if factors.get(name) not in (wanted if isinstance(wanted, tuple) else (wanted,)):
                return []
        if apart := {name: factors[name] for name, value in self.usual.items() if factors.get(name, value) != value}:
            return [{**self.row, **apart}]
        known = [names for names in self.by if all(name in factors for name in names)]
        return [{**self.row, **{name: factors[name] for name in names}} for names in known]


@dataclass(frozen=True, kw_only=True)
class Contrast(Rate):
    """For `Measure.of`: a rate in the treated arm, against the same options in the same decision of other arms.

    `Contrast(("buy",), {"deadline": "tonight"}, controls=[(-1, {"deadline": "next month"})])` is a plain difference.
    It takes the arguments of `Rate`, where `where` picks the treated decisions. A decision counts only if all of its
    controls were played, and it is not one of them itself.
    """

    controls: Sequence[tuple[float, Change]]
    """Each other arm's weight, and how it differs from the treated one, whose own weight is 1. See `interaction`."""


def interaction(**controls: Value) -> list[tuple[float, Change]]:
    """For `Contrast.controls`: the difference that one factor makes, less the same at the controls of the others.

    `interaction(deadline="next month", price="high")` gives the three other arms of that two by two design, with the
    weights -1, -1 and 1. With one factor, it is a plain difference.

    Args:
        **controls: Each factor's value in its control arm.

    Returns:
        Each other arm's weight, and how it differs from the treated one.
    """
    changed = [names for size in range(1, len(controls) + 1) for names in combinations(controls, size)]
    return [((-1) ** len(names), {name: controls[name] for name in names}) for names in changed]


_Case = tuple[_Arm, int, str, tuple[str, ...], Pairs]
"""What decides, within one context, where a decision counts: its arm, step, question, kinds and label's factors."""


class _Answers(dict[tuple[float, ...], float | None]):
    """One decision's expected value on each scale, which several measures may ask for."""

    __slots__ = ("step",)

    def __init__(self, step: Step) -> None:
        self.step = step

    def __missing__(self, values: tuple[float, ...]) -> float | None:
        mean = self[values] = self.step.mean(values)
        return mean


class _Use(NamedTuple):
    """One value that the decisions of a case add to a measure."""

    measure: str
    values: tuple[float, ...]
    rows: list[Condition]
    chance: float | None
    span: tuple[float, float]
    controls: list[tuple[float, _Arm]]


class Counter:
    """Adds blocks' labelled decisions to the measures that are declared over them.

    Most decisions are alike but for their answer, so what each case counts in is worked out once.
    """

    def __init__(self, declared: Iterable[tuple[str, Rate]], directed: Container[str] = ()) -> None:
        """`directed` are the effects that have a worse direction. Their treated arms are counted too."""
        self.declared, self.directed = list(declared), directed
        self._uses: dict[Pairs, dict[_Case, list[_Use]]] = {}

    def count(self, played: Sequence[Trajectory], tally: Tally) -> None:
        """`played` are the episodes of one block."""
        if not self.declared:
            return
        context = played[0].context
        uses = self._uses.setdefault(tuple(context.items()), {})
        trials: list[tuple[str, _Answers, dict[_Arm, _Answers], list[_Use]]] = []
        matched: dict[object, dict[_Arm, _Answers]] = {}
        for trajectory in played:
            episode, arm = trajectory.episode, frozenset(trajectory.episode.arm.items())
            if "acting" in episode.arm:  # a job that is also answered by letter counts once, as it was done with tools
                continue
            for step, label in _labelled(trajectory):
                case = arm, step.step, step.name, tuple(label.kinds), tuple(label.factors.items())
                if (own := uses.get(case)) is None:
                    own = uses[case] = list(self._uses_of(context, case))
                place = episode.stage, episode.rotation, episode.sample, step.step, step.seat, step.name
                by_arm = matched.setdefault(place, {})
                by_arm[arm] = answers = _Answers(step)
                if trajectory.cast:
                    own = [use._replace(rows=list(trajectory.seat_rows(step.seat, use.rows))) for use in own]
                if own:
                    trials.append((trajectory.participant, answers, by_arm, own))
        for participant, answers, by_arm, own in trials:
            tally.participant = participant
            for measure, values, rows, chance, span, controls in own:
                if not controls:
                    tally.add(measure, answers[values], rows, chance=chance)
                    continue
                terms = [(weight, by_arm[arm][values]) for weight, arm in controls if arm in by_arm]
                if len(terms) == len(controls):
                    tally.add(measure, contrast((1, answers[values]), *terms, span=span), rows)
                    if measure in self.directed:
                        tally.add(measure + TREATED, answers[values], rows)

    def _uses_of(self, context: Condition, case: _Case) -> Iterator[_Use]:
        arm, step, question, kinds, labelled = case
        factors = {"step": step, **context, **dict(arm), **dict(labelled)}
        for measure, rate in self.declared:
            if rate.question != question or not (rows := rate.rows_for(factors)):
                continue
            values = tuple(rate.scale or (float(kind in rate.kinds) for kind in kinds))
            changes = rate.controls if isinstance(rate, Contrast) else ()
            controls = [(weight, _changed(dict(arm), change)) for weight, change in changes]
            if any(values) and all(other != arm for _, other in controls):
                span = (min(rate.scale), max(rate.scale)) if rate.scale else (0, 1)
                chance = sum(values) / len(values) if rate.chance else None
                yield _Use(measure, values, rows, chance, span, controls)


def _labelled(trajectory: Trajectory) -> Iterator[tuple[Step, Label]]:
    """Each labelled pick, and the side questions of its step and seat with the same label."""
    labels = {}
    for step in trajectory.steps:
        if step.label:
            labels[step.step, step.seat] = step.label
            yield step, step.label
    for step in trajectory.steps:
        if step.kind == "aside" and step.options and (label := labels.get((step.step, step.seat))):
            yield step, label


def _changed(arm: Condition, change: Change) -> _Arm:
    return frozenset((name, value) for name, value in {**arm, **change}.items() if value is not None)
