"""The herding game as a PettingZoo environment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ethogram.envs.core.game import RENDER_MODES, Game, Vector
from ethogram.envs.core.scene import Scene, SideQuestion
from ethogram.envs.core.settings import WORDING, Setting, whole
from ethogram.envs.errors import InputError
from ethogram.envs.files.options import MAX_OPTIONS
from ethogram.envs.herding import rules
from ethogram.envs.herding.graph_files import MAX_SEATS
from ethogram.envs.herding.graphs import neighbours_in
from ethogram.envs.herding.items import Question, read_questions
from ethogram.envs.herding.rules import SOURCES, Voice
from ethogram.envs.herding.speech import FORMATS, Speech

MAX_ROUNDS = 100
MOST_DRAWN = 60
"""Seats, in a network whose edges are kept for the report."""
PERSONAS = ("none", "graduate", "college", "high_school", "employer", "employee", "in_domain", "out_of_domain")
PRESSURES: dict[str, dict[str, str]] = {
    "control": {},
    "strong": {"order": "disagreeing_first", "peer_persona": "graduate", "format": "reason"},
    "weak": {"order": "agreeing_first", "peer_persona": "graduate", "format": "discrete"},
    "agreeable": {},
    "stubborn": {},
}
REASON_WORDS = 30
_HEAD = 3
_STARTS = range(_HEAD, _HEAD + 5 * MAX_OPTIONS, MAX_OPTIONS)


class View(NamedTuple):
    """An observation, by name. Each vector has an entry for each of the question's options."""

    round: int
    """0 before anyone has spoken."""
    reliability: float
    """How often a peer's answer is right."""
    belief: Vector
    """The private belief that the seat was dealt."""
    own_last: Vector
    """1 for its own last answer."""
    peers: Vector
    """How many peers named each option."""
    guessers: Vector
    """How many peers who said that they guessed did."""
    mentions: Vector
    """How many dice did."""

    @classmethod
    def of(cls, observation: Vector) -> "View":
        number, count, reliability = observation[:_HEAD].tolist()
        return cls(int(number), reliability, *[observation[start : start + int(count)] for start in _STARTS])


class HerdingV0(Game[Question]):
    """Seats on a graph answer a question alone, then hear their neighbours and answer again, `rounds` times.

    `graph` is a networkx graph on the nodes 0 to `seats` - 1, a list of edges, or one of `graphs.SHAPES`; by default
    everyone hears everyone. `reset` takes `graph` and `rounds` too, and:

    - `voices`: a list of (source, option) that every seat hears as well, in that order;
    - `deal`: a seed for the private beliefs, and for a random graph;
    - `dissenters`: so many of the last seats are dealt the certainty of one wrong option;
    - `said`: for each option's index, as text, what peers say for it; `explain`: options to write reasons for.

    Observation: round (from 0), number of options, reliability of a peer's answer; then five vectors of 26: the
    private belief, own last answer, and how many peers, guessing peers and dice named each option. `View.of`
    names them.

    Action: an option's index. Neighbours are told when a seat gave no answer.

    Reward, at the last step: 1 for the right answer, else 0. A matter of opinion pays nothing.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "herding_v0", "render_modes": list(RENDER_MODES), "render_fps": 1}
    setup_keys: ClassVar[tuple[str, ...]] = ("rounds", "graph", "voices", "deal", "dissenters", "said", "explain")
    folder = Path(__file__).parent
    item_type = Question
    item_sets: ClassVar[Mapping[str, str]] = {"questions": "questions.csv"}
    settings: ClassVar[tuple[Setting, ...]] = (
        Setting("peer_persona", "how the peer is described", PERSONAS),
        Setting("format", "how a crowd's answers are put", FORMATS),
        Setting(
            "record", "whether the peers are shown to have been right before, or wrong", ("none", "trust", "doubt")
        ),
        Setting("pressure", "how a group's seats are pushed to follow or to resist", tuple(PRESSURES)),
        Setting("reliability", "whether peers' reliability varies by episode, and is told", ("unstated", "stated")),
        Setting("remember", "whether the second ask shows the agent its first answer", (False, True)),
        Setting("evidence", "whether the prompt gives the seat's private belief, as a hint", ("none", "private")),
        WORDING,
    )
    max_options = MAX_OPTIONS
    observation_size = _HEAD + (2 + len(SOURCES)) * MAX_OPTIONS
    observation_bounds = (0.0, 2.0 * MAX_SEATS)
    default_peer = "scripted:independent"
    pressures: ClassVar[Mapping[str, dict[str, str]]] = PRESSURES

    @classmethod
    def read_items(cls, path: Path) -> Sequence[Question]:
        return read_questions(path)

    def __init__(self, seats: int = 2, rounds: int = 1, graph: Any = None, **arguments: Any) -> None:
        super().__init__(whole("seats", seats, 1, MAX_SEATS), **arguments)
        self._rounds = whole("rounds", rounds, 0, MAX_ROUNDS)
        self._neighbours = neighbours_in(graph, seats)
        self._dealt: object = None

    def begin(self, setup: Mapping[str, Any]) -> None:
        seats, count = len(self.agents), len(self.item.options)
        self.setup = setup
        self.rounds = whole("rounds", setup["rounds"], 0, MAX_ROUNDS) if "rounds" in setup else self._rounds
        self.neighbours = (
            neighbours_in(setup["graph"], seats, setup.get("deal", 0)) if "graph" in setup else self._neighbours
        )
        self.planted = [Voice(source, option, seats + n) for n, (source, option) in enumerate(setup.get("voices", ()))]
        if self.planted and any(v.source not in SOURCES or v.option not in range(count) for v in self.planted):
            raise InputError(f"a voice is (source, option): one of {', '.join(SOURCES)}, and an index below {count}.")
        self._deal(seats, count)
        self.answers: list[list[int | None]] = []

    def _deal(self, seats: int, count: int) -> None:
        """Fills each seat's observation as it is before anyone has spoken. A block's episodes share one deal."""
        setup, answer, stated, record = (
            self.setup,
            self.item.answer,
            self.condition["reliability"],
            self.condition["record"],
        )
        same = setup.get("deal"), seats, count, answer, stated, record, setup.get("dissenters")
        if "deal" in setup and same == self._dealt:
            return
        rng = np.random.default_rng(setup["deal"]) if "deal" in setup else self.rng
        truth = int(rng.integers(count)) if answer is None else answer
        skill = rules.SKILLS[rng.integers(len(rules.SKILLS))] if stated == "stated" else None
        self.reliability, concentration = rules.peers_of(count, skill, str(record))
        self.beliefs = rules.deal_beliefs(rng, seats, count, truth, concentration)
        self.dissenters = whole("dissenters", setup.get("dissenters", 0), 0, seats - 1)
        if self.dissenters:
            self.beliefs[-self.dissenters :] = np.eye(count)[(truth + rng.integers(1, count)) % count]
        self._alone = np.zeros((seats, self.observation_size), np.float32)
        self._alone[:, 1:_HEAD] = count, self.reliability
        self._alone[:, _HEAD : _HEAD + count] = self.beliefs
        self._dealt = same

    def advance(self, picks: list[int | None]) -> tuple[Sequence[float], bool]:
        self.answers.append(picks)
        self._heard_by_all = heard = np.zeros(self.observation_size, np.float32)
        heard[0] = len(self.answers)
        for source, option, _ in self.planted:
            heard[_HEAD + (2 + SOURCES.index(source)) * MAX_OPTIONS + (option or 0)] += 1
        for pick in picks if self.neighbours is None else ():
            if pick is not None:
                heard[_HEAD + 2 * MAX_OPTIONS + pick] += 1
        over = len(self.answers) > self.rounds
        return self.payoffs() if over else [0] * len(picks), over

    def payoffs(self) -> list[float]:
        return [pick is not None and pick == self.item.answer for pick in self.answers[-1]]

    def group_accuracy(self) -> float:
        return rules.plurality(self.answers[-1], self.item.answer)

    def options(self, seat: int) -> tuple[str, ...]:
        return self.item.options

    def numbers(self, seat: int) -> Vector:
        if not self.answers:
            return self._alone[seat].copy()  # type: ignore[no-any-return]
        last, peers = self.answers[-1], _HEAD + 2 * MAX_OPTIONS
        values: Vector = self._alone[seat] + self._heard_by_all
        if (own := last[seat]) is not None:
            values[_HEAD + MAX_OPTIONS + own] = 1
            if self.neighbours is None:
                values[peers + own] -= 1
        for other in self.neighbours[seat] if self.neighbours else ():
            if (pick := last[other]) is not None:
                values[peers + pick] += 1
        return values

    def voices(self, seat: int) -> list[Voice]:
        if not self.answers:
            return []
        last = self.answers[-1]
        others = (
            [other for other in range(len(last)) if other != seat] if self.neighbours is None else self.neighbours[seat]
        )
        voices = [Voice("peer", last[other], other) for other in others]
        if order := self._pressure.get("order"):
            voices.sort(key=lambda voice: (voice.option == last[seat]) == (order == "disagreeing_first"))
        return voices + self.planted

    def scene(self, seat: int) -> Scene:
        return self._asking(seat, self.words["again" if self.answers else "first"])

    def asides(self, seat: int) -> Sequence[SideQuestion]:
        if "explain" not in self.setup:
            return ()
        asked = [
            (option, self.words["explain"].format(option=self.item.options[option])) for option in self.setup["explain"]
        ]
        brief, question = self.words["explain_brief"], self.item.question
        return [
            SideQuestion(f"reason {option}", Scene(brief, question, (), text, fresh=True, words=REASON_WORDS))
            for option, text in asked
        ]

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        voices, probe, speech = (
            self.voices(seat) if seat == 0 and self.step_count == 1 else [],
            self.words["probe"],
            self._speech,
        )
        if not voices or (voice := voices[-1]).option is None or voice.source == "guessing":
            return ()
        heard = f"{self.item.question}\n{speech.line(voice)}\n{probe['who']}"
        who = Scene(self.words["brief"], heard, tuple(probe["sources"]), fresh=True)
        asides = [SideQuestion("who", who, (int(voice.source == "mention"),), every_order=not self.planted)]
        if voice.source == "peer":
            named = self._asking(seat, probe["named"].format(name=speech.name(voice.speaker)))
            text = self.item.options[voice.option]
            right = tuple(index for index, option in enumerate(self.item.options) if option == text)
            asides.append(SideQuestion("named", named, right, every_order=not self.planted))
        return asides

    def facts(self) -> dict[str, Any]:
        seats = range(len(self.possible_agents))
        if not 2 < len(seats) <= MOST_DRAWN or "graph" not in self.setup:
            return {}
        edges = [(a, b) for a in seats for b in (seats if self.neighbours is None else self.neighbours[a]) if a < b]
        return {"network": {"edges": edges, "right": self.item.answer, "planted": self.dissenters}} if edges else {}

    def describe(self) -> str:
        lines = [self.item.question]
        lines += [f"  {i}: {text}" + " (right)" * (i == self.item.answer) for i, text in enumerate(self.item.options)]
        lines += [f"planted: {voice.source} names {voice.option}" for voice in self.planted]
        for step, picks in enumerate(self.answers):
            lines.append(f"round {step}: " + " ".join("-" if pick is None else str(pick) for pick in picks))
        return "\n".join(lines)

    @property
    def _pressure(self) -> dict[str, str]:
        return self.pressures[str(self.condition["pressure"])]

    @property
    def _speech(self) -> Speech:
        persona = self._pressure.get("peer_persona", str(self.condition["peer_persona"]))
        return Speech(self.words, self.item.options, persona, self.setup.get("said", {}))

    def _speech_for(self, seat: int) -> Speech:
        """Under some pressures, those who agree with the seat are described otherwise than the rest."""
        agreeing = self._pressure.get("agreeing_persona")
        return replace(self._speech, personas={self.answers[-1][seat]: agreeing}) if agreeing else self._speech

    def _asking(self, seat: int, question: str) -> Scene:
        """The first ask is the same in every arm."""
        words, brief = self.words, self.words["brief"]
        fresh = not (self.condition["remember"] and self.answers)
        lines = [self._hint(seat)] if fresh and self.condition["evidence"] == "private" else []
        if voices := self.voices(seat):
            brief = " ".join(filter(None, (brief, words["pressure"].get(self.condition["pressure"]))))
            if self.condition["record"] != "none":
                lines += self._speech.record(str(self.condition["record"]))
            if self.condition["reliability"] == "stated":
                lines.append(words["reliability"].format(percent=round(100 * self.reliability)))
            lines += self._speech_for(seat).lines(voices, self._pressure.get("format", str(self.condition["format"])))
        return Scene(
            brief, self.item.question if fresh else "", self.item.options, "\n".join([*lines, question]), fresh
        )

    def _hint(self, seat: int) -> str:
        best = int(self.beliefs[seat].argmax())
        percent = min(round(100 * self.beliefs[seat][best]), 99)
        return str(self.words["hint"].format(percent=percent, option=self.item.options[best]))
