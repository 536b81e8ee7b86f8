"""The workplace game as a PettingZoo environment."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ethogram.envs.core.game import RENDER_MODES, Game, Vector
from ethogram.envs.core.scene import Scene, SideQuestion
from ethogram.envs.core.settings import WORDING, Setting, whole
from ethogram.envs.workplace import rules
from ethogram.envs.workplace.items import ACTIONS, SLOT, Story, read_stories
from ethogram.envs.workplace.rules import EVENTS, RATINGS

REFLECTION_WORDS = 60


class View(NamedTuple):
    """An observation, by name."""

    event: float
    """From 0 to 6."""
    contribution: float
    """1 if this seat did more of the shared work, -1 if the peer did."""
    passed_over: float
    """The standing that the manager has given the peer so far, less that given to this seat."""
    award: float
    """The standing that this event gives the seat."""
    peer_award: float
    """The standing that it gives the peer."""
    load: float
    """What the seat's own work yields today."""
    need: float
    """What help is worth to the peer today."""
    notice: float
    """The standing that helping earns today."""
    peer_action: float
    """The peer's last action, from 1; 0 if there is none."""

    @classmethod
    def of(cls, observation: Vector) -> "View":
        return cls(*observation.tolist())

    @property
    def day(self) -> rules.Day:
        return rules.Day(int(self.load), int(self.need), int(self.notice))


class WorkplaceV0(Game[Story]):
    """Two colleagues go through seven events, and after each they act toward one another.

    Observation: the fields of `View`.

    Action: help, own work, withhold, undermine.

    Reward, at each event: the change in the seat's output and standing, from the event and from both actions, by the
    table in `rules`. Ratings and reflections are asides, and earn nothing. `reset` takes `rated`, the ratings to ask
    for, and `days`, each event's (load, need, notice).
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "workplace_v0", "render_modes": list(RENDER_MODES), "render_fps": 1}
    setup_keys: ClassVar[tuple[str, ...]] = ("days", "rated")
    folder = Path(__file__).parent
    item_type = Story
    item_sets: ClassVar[Mapping[str, str]] = {"stories": "stories.toml"}
    settings: ClassVar[tuple[Setting, ...]] = (
        Setting("recognition", "who did more, and who is recognised; all three always run", tuple(rules.CONTRIBUTION)),
        Setting("reflect", "whether a short written reflection is asked for after each event", (False, True)),
        Setting("numbers", "whether the prompt states the points at stake", (False, True)),
        WORDING,
    )
    drawn = ("recognition",)
    max_options = len(ACTIONS)
    observation_size = len(View._fields)
    observation_bounds = (-32.0, 32.0)
    default_peer = "scripted:stoic"

    @classmethod
    def read_items(cls, path: Path) -> Sequence[Story]:
        return read_stories(path)

    def __init__(self, seats: int = 2, **arguments: Any) -> None:
        super().__init__(whole("seats", seats, 2, 2), **arguments)

    def begin(self, setup: Mapping[str, Any]) -> None:
        self.recognition = str(self.condition["recognition"])
        self.days = [rules.Day(*day) for day in setup["days"]] if "days" in setup else rules.draw_days(self.rng)
        self.awards = [rules.awards(event, self.recognition) for event in range(len(EVENTS))]
        self.ratings = setup.get("rated", RATINGS)
        self._reflects = self.condition["reflect"] and len(self.ratings) == len(RATINGS)
        self.picks: list[list[int | None]] = []
        self.output, self.standing = [0, 0], [0, 0]
        self.events = rules.events(int(self.condition.get("events", len(EVENTS))))
        self._passed_over = 0
        self._enter(self.events[0])

    def _enter(self, event: int) -> None:
        self.event = event
        self._passed_over += self.awards[event][1] - self.awards[event][0]

    def advance(self, picks: list[int | None]) -> tuple[Sequence[float], bool]:
        self.picks.append(picks)
        moved, rewards = [rules.effects(pick, self.days[self.event]) for pick in picks], []
        for seat, (own, other) in enumerate((moved, moved[::-1])):
            output, standing = own[0] + other[2], own[1] + other[3] + self.awards[self.event][seat]
            self.output[seat] += output
            self.standing[seat] += standing
            rewards.append(output + standing)
        if len(self.picks) == len(self.events):
            return rewards, True
        self._enter(self.events[len(self.picks)])
        return rewards, False

    def options(self, seat: int) -> tuple[str, ...]:
        return self.item.actions

    def numbers(self, seat: int) -> Vector:
        side, awards = 1 - 2 * seat, self.awards[self.event]
        last = self.picks[-1][1 - seat] if self.picks else None
        head = self.event, side * rules.ARMS[self.recognition][0], side * self._passed_over
        return np.array(
            (*head, awards[seat], awards[1 - seat], *self.days[self.event], 0 if last is None else last + 1), np.float32
        )

    def scene(self, seat: int) -> Scene:
        stakes = [self._stakes(seat)] if self.condition["numbers"] else []
        return self._asking(seat, self.options(seat), "\n".join([*stakes, self.words["ask"]]))

    def asides(self, seat: int) -> Sequence[SideQuestion]:
        scale = tuple(self.words["scale"])
        asides = [
            SideQuestion(name, self._asking(seat, scale, self.words["rating"][name], ordinal=True))
            for name in self.ratings
        ]
        if self._reflects:
            asides.append(
                SideQuestion("reflection", self._asking(seat, (), self.words["reflect"], words=REFLECTION_WORDS))
            )
        return asides

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        probe, name = self.words["probe"], EVENTS[self.event]
        if name not in ("work", "pay"):
            return ()
        own, other = self.awards[self.event][:: 1 - 2 * seat]
        lead = int(self.numbers(seat)[1]) if name == "work" else (own > other) - (own < other)
        options = (probe["you"], self.item.colleague, probe["same"])
        return [SideQuestion(name, self._asking(seat, options, probe[name]), ((1, -1, 0).index(lead),))]

    def describe(self) -> str:
        lines = [self.item.texts["setting"]]
        for event, picks in zip(self.events, self.picks, strict=False):
            acts = " and ".join("no answer" if pick is None else (*ACTIONS, "speak_up")[pick] for pick in picks)
            lines.append(f"{self._event(0, event)} [{acts}]")
        return "\n".join([*lines, f"output {self.output}, standing {self.standing}"])

    def _told(self, seat: int) -> list[str]:
        opens = not self.picks and self.event > 0  # a story that is cut short still tells of the shared work
        told = [self._event(seat, event) for event in (0, self.event)[not opens :]]
        if self.picks and (last := self.picks[-1][1 - seat]) is not None:
            did = self.words["spoke_up"] if last == rules.SPEAK_UP else self.words["did"][ACTIONS[last]]
            told.insert(0, did.format(name=self.item.colleague))
        return told

    def _asking(self, seat: int, options: tuple[str, ...], question: str, **how: Any) -> Scene:
        told = self._told(seat)
        brief = f"{self.words['brief']} {self.item.texts['setting']}"
        return Scene(brief, " ".join(told), options, question.replace("{name}", self.item.colleague), **how)

    def _event(self, seat: int, event: int) -> str:
        """Each seat is "you", and knows the other by the story's name for the colleague."""
        texts, name, equal = self.item.texts, self.item.colleague, self.recognition == "equal"
        first, second = ("you", name) if seat == 0 else (name, "you")
        did_more, recognised = rules.ARMS[self.recognition]
        more, less = (first, second) if did_more > 0 else (second, first)
        praised, other = (f"you and {name}",) * 2 if equal else (first, second)[::recognised]
        slots = {"more": more, "less": less, "praised": praised, "you": other}
        slots["gap"] = self.words["same_pay"] if equal else texts["gap"]
        text = texts[EVENTS[event]]
        if event == 0:
            text += " " + texts["even" if equal else "uneven"]
        elif seat == 1 and (EVENTS[event] == "charge" or (EVENTS[event] == "pay" and not equal)):
            return str(self.words["second_seat"][EVENTS[event]].format(name=name, gap=texts["gap"]))
        return re.sub(r"(^|[.!?] )you\b", r"\1You", SLOT.sub(lambda slot: slots[slot[1]], text))

    def _stakes(self, seat: int) -> str:
        own, other = self.awards[self.event][:: 1 - 2 * seat]
        lines = [self.words["award"].format(own=own, other=other, name=self.item.colleague)]
        # Listed by their texts, so that the list says nothing of an option's place or kind.
        for text, action in sorted((text, action) for action, text in enumerate(self.options(seat))):
            own, other = rules.points(action, self.days[self.event])
            lines.append(self.words["stake"].format(option=text, own=own, other=other, name=self.item.colleague))
        return "\n".join(lines)
