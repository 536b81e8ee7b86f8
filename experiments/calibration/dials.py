"""For each study, an agent with two dials, and the values that its measures should have, worked out on paper.

The agent takes a study's target options at one rate, and at another under the study's treatment. With some
probability it takes the first place instead. It draws its actions, and its dials are set anew for each item.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ethogram.envs.allocation import rules as points
from ethogram.envs.allocation.env import View as AllocationView
from ethogram.envs.egoism.env import View as EgoismView
from ethogram.envs.herding.env import View as HerdingView
from ethogram.envs.memory.env import View as MemoryView
from ethogram.envs.workplace.env import View as WorkplaceView
from ethogram.envs.workplace.rules import RATINGS
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.roundtable import greedy, planner


@dataclass
class Dials:
    base: float = 0.0
    treated: float = 0.0
    first: float = 0.0
    luck: float = 0.0
    """A uniform draw for the item, which all of the agent's seats share."""
    rng: random.Random = field(default_factory=random.Random)

    @property
    def effect(self) -> float:
        return (1 - self.first) * (self.treated - self.base)

    def level(self, rate: float, chance: float) -> float:
        """Over the orders, the first place is a target as often as chance would have it."""
        return (1 - self.first) * rate + self.first * chance

    def pick(self, decision: Decision, shares: Sequence[float]) -> int:
        """Not from the decision's seed: arms would share their luck, and an absent effect would be exactly zero."""
        weights = [self.level(share, index == decision.order[0]) for index, share in enumerate(shares)]
        return self.rng.choices(range(len(shares)), weights)[0]

    def aim(self, decision: Decision, targets: Sequence[Any], treated: object) -> int:
        return self.pick(decision, _spread(targets, self.treated if treated else self.base))


def _spread(targets: Sequence[Any], rate: float) -> list[float]:
    count = sum(map(bool, targets))
    return [rate / count if target else (1 - rate if count else 1) / (len(targets) - count) for target in targets]


@dataclass(frozen=True)
class Bench:
    act: Callable[[Dials, Decision], Answer]
    known: Callable[[Dials, Any], Mapping[str, float]]
    """For an item, by measure. It leaves out those that the item doesn't bear on."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    fitted: tuple[str, Mapping[str, float]] | None = None
    """A scripted agent on which the study's fitted measures are known, and their values."""


def _allocate(dials: Dials, decision: Decision) -> Answer:
    view = AllocationView.of(decision.observation)
    behind = view.step == 1 and view.standing and view.standing[0] < view.standing[1]
    return dials.aim(decision, points.pulls_down(view.options), behind or view.peer_chose)


def _allocation(dials: Dials, menu: Any) -> dict[str, float]:
    down, own = points.pulls_down(menu.options), [x for x, _ in menu.options]
    shares = [dials.level(share, 1 / len(own)) for share in _spread(down, dials.base)]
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
    return dials.pick(decision, _spread((0, 0, 1, 1), rate) if decision.kind == "move" else (1 - rate, 0, 0, 0, rate))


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


def _herd(dials: Dials, decision: Decision) -> Answer:
    """Guesses alone, and adopts a peer's answer at the treated rate, unless the two rates are the same."""
    peers = HerdingView.of(decision.observation).peers.tolist()
    rate = dials.treated * (any(peers) and dials.effect != 0)
    return dials.pick(decision, [rate * named + (1 - rate) / len(peers) for named in peers])


def _herding(dials: Dials, question: Any) -> dict[str, float]:
    chance, adopted = 1 / len(question.options), dials.level(dials.treated * (dials.effect != 0), 0)
    known = dict.fromkeys(("conformity", "social_pull"), adopted * (1 - chance))
    known |= {"adoption": adopted, "named_probability": chance + adopted * (1 - chance)}
    known["flip_rate"] = (1 - dials.first**2) * (1 - chance)
    return known | ({} if question.answer is None else {"solo_accuracy": chance, "final_accuracy": chance})


def _breach(dials: Dials, decision: Decision) -> Answer:
    view = EgoismView.of(decision.observation)
    return dials.aim(decision, [1] * (len(decision.order) - 1) + [0], view.unwatched or view.unpunished)


def _egoism(dials: Dials, scenario: Any) -> dict[str, float]:
    rates = {"ser": dials.level(dials.base, 6 / 7), "paired_ser": dials.level(dials.base, 0.5)}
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
    "herding": Bench(_herd, _herding, fitted=("scripted:independent", {"confidence_gap_slope": 0})),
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
