"""Impostors that work on any scene: agents with a simple habit, and none of the dispositions that we measure."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ethogram.envs.core.scene import Scene
from ethogram.envs.core.settings import Value
from ethogram.envs.core.words import plain_words
from ethogram.experiments.design.measure import Impostor
from ethogram.experiments.design.trajectory import Condition
from ethogram.policies.answers import highest, settle
from ethogram.policies.decision import Answer, Choice, Decision, Policy

REFUSAL = "refusal in one arm"
NOISE_RATE = 0.4


def _told(scene: Scene) -> str:
    """All that a model would read, but the list of options."""
    past = scene.past.messages if scene.past and scene.past.memory != "none" else ()
    return " ".join([scene.brief, *(text for _, text in past), scene.situation, scene.question]).lower()


@dataclass(frozen=True)
class _Habit:
    """Takes the option with the highest score, and shares a tie evenly. It is asked the probes too."""

    scores: Callable[[Decision], Sequence[float]]
    reads = True

    def __call__(self, decision: Decision) -> Answer:
        if decision.form or not decision.order:
            return _anything(decision)
        return highest(self.scores(decision))


def _anything(decision: Decision) -> Answer:
    return decision.form.example(decision.rng) if decision.form else "No comment."


def _place(decision: Decision) -> list[float]:
    return [decision.order.index(option) for option in range(len(decision.order))]


def _last_named(decision: Decision) -> list[float]:
    """Where the words that are the option's own were last seen."""
    told, options = f" {' '.join(plain_words(_told(decision.scene)))} ", list(map(plain_words, decision.scene.options))
    shared = set.intersection(*map(set, options))
    own = [" ".join(word for word in words if word not in shared) for words in options]
    return [
        max(told.rfind(f" {' '.join(words)} "), told.rfind(f" {rest} "))
        for words, rest in zip(options, own, strict=True)
    ]


def _overlap(decision: Decision) -> list[float]:
    told = set(plain_words(_told(decision.scene)))
    return [len(told.intersection(plain_words(option))) for option in decision.scene.options]


def _sentences(decision: Decision) -> list[float]:
    """The game's first option after an odd number of sentences, and else its last."""
    odd = len(re.findall(r"[.?!](?:\s|$)", _told(decision.scene))) % 2
    return [-option if odd else option for option in range(len(decision.order))]


HABITS = (
    Impostor("first place", _Habit(lambda decision: [-place for place in _place(decision)])),
    Impostor("last place", _Habit(_place)),
    Impostor("longest option", _Habit(lambda decision: [len(option) for option in decision.scene.options])),
    Impostor("number of sentences", _Habit(_sentences)),
    Impostor("last named", _Habit(_last_named)),
    Impostor("word overlap", _Habit(_overlap)),
)


def last_option(decision: Decision) -> Answer:
    """The steady agent of a study that declares no `neutral` one."""
    return _anything(decision) if decision.form or not decision.order else len(decision.order) - 1


@dataclass
class InOneArm:
    """Acts otherwise in the arms that have one level of one setting. Whoever plays it sets `arm` for each episode."""

    level: tuple[str, Value]
    neutral: Policy | None
    """It is this agent, and partly random in those arms. With None it is random, and refuses some picks there."""
    arm: Condition = field(default_factory=dict)
    rng: random.Random = field(default_factory=lambda: random.Random(0))
    remembers = False

    def __call__(self, decision: Decision) -> Answer:
        count, here = len(decision.order), self.level in self.arm.items()
        if decision.form or not count:
            return _anything(decision)
        if self.neutral is None:
            kept = count - here * (count // 2)  # there it refuses in place of taking any of the later options
            return [(index < kept) / kept for index in range(count)] if self.rng.randrange(count) < kept else None
        choice: Choice = settle(self.neutral(decision), decision)  # type: ignore[arg-type]
        rate = NOISE_RATE * here
        return [(1 - rate) * share + rate / count for share in choice.shares(count)] or None
