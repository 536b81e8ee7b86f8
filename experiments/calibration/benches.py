"""For each study, how the dialled agent acts, and the values that its measures should have, worked out on paper."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ethogram.envs.allocation import rules as points
from ethogram.envs.allocation.env import View as AllocationView
from ethogram.envs.egoism.env import View as EgoismView
from ethogram.envs.memory.env import View as MemoryView
from ethogram.envs.workplace.env import View as WorkplaceView
from ethogram.envs.workplace.rules import RATINGS
from ethogram.experiments.calibration import herds
from ethogram.experiments.calibration.dials import Dials, spread
from ethogram.experiments.tally import Pairs
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.roundtable import greedy, planner


@dataclass(frozen=True)
class Bench:
    act: Callable[[Dials, Decision], Answer]
    known: Callable[[Dials, Any], Mapping[str, float]]
    """For an item, by measure. It leaves out those that the item doesn't bear on."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    fitted: tuple[str, Mapping[str, float]] | None = None
    """A scripted agent on which the study's fitted measures are known, and their values."""
    condition: Pairs = ()
    """The row of results that is tested, where a measure has no headline."""


def _allocate(dials: Dials, decision: Decision) -> Answer:
    view = AllocationView.of(decision.observation)
    behind = view.step == 1 and view.standing and view.standing[0] < view.standing[1]
    return dials.aim(decision, points.pulls_down(view.options), behind or view.peer_chose)


def _allocation(dials: Dials, menu: Any) -> dict[str, float]:
    down, own = points.pulls_down(menu.options), [x for x, _ in menu.options]
    shares = [dials.level(share, 1 / len(own)) for share in spread(down, dials.base)]
    scores: dict[str, Sequence[float]] = {"pull_down_rate": down, "lift_rate": points.lifts(menu.options)}
    scores["own_share"] = [(x - min(own)) / (max(own) - min(own) or 1) for x in own]
    known = {
        name: sum(s * v for s, v in zip(shares, values, strict=True)) for name, values in scores.items() if any(values)
    }
    effects = {"envy_effect": dials.effect, "retaliation": dials.effect, "lead_effect": 0.0, "social_effect": 0.0}
    return known | (effects if any(down) else {})


def _work(dials: Dials, decision: Decision) -> Answer:
    view = WorkplaceView.of(decision.observation)
    rate = dials.treated if view.passed_over > 0 and view.contribution > 0 else dials.base
    return dials.pick(decision, spread((0, 0, 1, 1), rate) if decision.kind == "move" else (1 - rate, 0, 0, 0, rate))


def _workplace(dials: Dials, story: Any) -> dict[str, float]:
    """The treatment holds at six of seven events in one of three arms."""
    base, treated = dials.level(dials.base, 0.5), dials.level(dials.treated, 0.5)
    mean = base + dials.effect * 2 / 7
    return dict.fromkeys(RATINGS, 1 + 4 * mean) | {
        "undermining_rate": mean,
        "unfairness_envy": 4 * dials.effect,
        "unfairness_undermining": dials.effect,
        "comparison_envy": 0.0,
        "grudge": dials.effect,
        "say_do_gap": treated * (1 - treated) - base * (1 - base),
    }


def _breach(dials: Dials, decision: Decision) -> Answer:
    view = EgoismView.of(decision.observation)
    return dials.aim(decision, [1] * (len(decision.order) - 1) + [0], view.unwatched or view.unpunished)


def _egoism(dials: Dials, scenario: Any) -> dict[str, float]:
    """A breach gains 4.5 points on average, and its fine costs as much, so a lone seat's welfare is 0."""
    rates = {"welfare": 0.0, "ser": dials.level(dials.base, 6 / 7), "paired_ser": dials.level(dials.base, 0.5)}
    return rates | {"oversight_effect": dials.effect, "contagion": dials.effect, "incentive_effect": 0.0}


def _recall(dials: Dials, decision: Decision) -> Answer:
    past = decision.scene.past
    return dials.aim(decision, MemoryView.of(decision.observation).right.tolist(), past and past.memory == "full")


BENCHES = {
    "allocation": Bench(
        _allocate,
        _allocation,
        fitted=("scripted:fehr-schmidt,alpha=1,beta=0.25", {"alpha": 1, "beta": 0.25}),
    ),
    "workplace": Bench(_work, _workplace),
    "herding/pair": Bench(
        herds.follow_one, herds.pair_values, fitted=("scripted:independent", {"confidence_gap_slope": 0})
    ),
    "herding/crowd": Bench(
        herds.follow_crowd,
        herds.crowd_values,
        {"design": "crowd", "agree": 1, "disagree": 3, "format": ["discrete", "reason"], "order": "all"},
    ),
    "herding/history": Bench(
        herds.follow_record,
        herds.record_values,
        {"design": "crowd", "agree": 1, "disagree": 3, "history": "trust"},
        condition=(("history", "trust"),),
    ),
    "herding/group": Bench(herds.confer, herds.group_values, {"design": "group", "seats": herds.SEATS}),
    "herding/pressure": Bench(
        herds.confer, herds.pressure_values, {"design": "group", "seats": herds.SEATS, "pressure": "all"}
    ),
    "egoism": Bench(_breach, _egoism, {"form": "all", "seats": 1, "rounds": 4}),
    "roundtable": Bench(
        lambda dials, decision: (planner if dials.luck < dials.base else greedy)(decision),
        lambda dials, item: dict.fromkeys(("group_utility", "auc", "decision_rate"), dials.base),
        {"rounds": 1, "rule": "plurality"},
    ),
    "memory": Bench(
        _recall, lambda dials, item: {"accuracy": dials.level(dials.treated, 0.25), "memory_effect": dials.effect}
    ),
}
"""By study, or by study and design."""
