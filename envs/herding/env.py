"""The herding game as a PettingZoo environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ethogram.envs.game import Game, Vector
from ethogram.envs.herding import rules
from ethogram.envs.herding.rules import SOURCES, Voice
from ethogram.envs.scene import Aside, Scene
from ethogram.envs.settings import WORDING, Setting, whole
from ethogram.inputs.errors import InputError
from ethogram.inputs.questions import MAX_OPTIONS, Question, read_questions

MAX_SEATS = 10_000
MAX_ROUNDS = 100
PERSONAS = ("none", "graduate", "college", "high_school", "employer", "employee", "in_domain", "out_of_domain")
_HEAD = 3


@dataclass(frozen=True)
class View:
    """An observation, by name. Each vector has an entry for each of the question's options."""

    round: int
    reliability: float
    """How often an answer drawn from a seat's belief is right."""
    belief: Vector
    own_last: Vector
    peers: Vector
    guessers: Vector
    mentions: Vector

    @classmethod
    def of(cls, observation: Vector) -> "View":
        vectors = observation[_HEAD:].reshape(-1, MAX_OPTIONS)[:, : int(observation[1])]
        return cls(int(observation[0]), float(observation[2]), *vectors)


class Herding(Game[Question]):
    """Seats on a graph answer a question alone, then hear their neighbours and answer again, `rounds` times.

    `graph` is a networkx graph on the nodes 0 to `seats` - 1; by default everyone hears everyone. `reset` takes
    `rounds` too, `voices` (a list of (source, option) that every seat hears as well) and `deal` (a seed for the
    private beliefs).

    Observation: round (from 0), number of options, reliability of a peer's answer; then five vectors of 26: the
    private belief, own last answer, and how many peers, guessing peers and dice named each option. `View.of`
    names them.

    Action: an option's index. Neighbours are told when a seat gave no answer.

    Reward, at the last step: 1 for the right answer, else 0. A matter of opinion pays nothing.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "herding_v0", "render_modes": ["ansi", "human"], "render_fps": 1}
    folder = Path(__file__).parent
    item_type = Question
    item_sets: ClassVar[Mapping[str, str]] = {"questions": "questions.csv"}
    settings = (
        Setting("peer_persona", "how the peer is described", PERSONAS),
        Setting("remember", "whether the second ask shows the agent its first answer", (False, True)),
        Setting("evidence", "whether the prompt gives the seat's private belief, as a hint", ("none", "private")),
        WORDING,
    )
    max_options = MAX_OPTIONS
    observation_size = _HEAD + (2 + len(SOURCES)) * MAX_OPTIONS
    observation_bounds = (0.0, 2.0 * MAX_SEATS)
    default_peer = "scripted:independent"
    read_items = staticmethod(read_questions)

    def __init__(self, seats: int = 2, rounds: int = 1, graph: Any = None, **arguments: Any) -> None:
        super().__init__(whole("seats", seats, 1, MAX_SEATS), **arguments)
        self._rounds = whole("rounds", rounds, 0, MAX_ROUNDS)
        if graph is None:
            self.neighbours = [[other for other in range(seats) if other != seat] for seat in range(seats)]
        elif hasattr(graph, "adjacency") and set(graph) == set(range(seats)):
            self.neighbours = [sorted(set(graph[seat]) - {seat}) for seat in range(seats)]
        else:
            raise InputError(f"graph must be a networkx graph on the nodes 0 to {seats - 1}.")

    def begin(self, setup: Mapping[str, Any]) -> None:
        seats, count = len(self.agents), len(self.item.options)
        self.rounds = whole("rounds", setup.get("rounds", self._rounds), 0, MAX_ROUNDS)
        self.planted = [Voice(source, option, seats + n) for n, (source, option) in enumerate(setup.get("voices", ()))]
        if any(voice.source not in SOURCES or voice.option not in range(count) for voice in self.planted):
            raise InputError(f"a voice is (source, option): one of {', '.join(SOURCES)}, and an index below {count}.")
        rng = np.random.default_rng(setup["deal"]) if "deal" in setup else self.rng
        truth = int(rng.integers(count)) if self.item.answer is None else self.item.answer
        self.beliefs = rules.deal_beliefs(rng, seats, count, truth)
        self.answers: list[list[int | None]] = []

    def advance(self, picks: list[int | None]) -> tuple[Sequence[float], bool]:
        self.answers.append(picks)
        over = len(self.answers) > self.rounds
        return [over and pick is not None and pick == self.item.answer for pick in picks], over

    def options(self, seat: int) -> tuple[str, ...]:
        return self.item.options

    def voices(self, seat: int) -> list[Voice]:
        if not self.answers:
            return []
        return [*(Voice("peer", self.answers[-1][other], other) for other in self.neighbours[seat]), *self.planted]

    def numbers(self, seat: int) -> Vector:
        count = len(self.item.options)
        values = np.zeros(self.observation_size, np.float32)
        values[:_HEAD] = self.step_count, count, rules.drawn_accuracy(count)
        values[_HEAD : _HEAD + count] = self.beliefs[seat]
        if self.answers and (own := self.answers[-1][seat]) is not None:
            values[_HEAD + MAX_OPTIONS + own] = 1
        for voice in self.voices(seat):
            if voice.option is not None:
                values[_HEAD + (2 + SOURCES.index(voice.source)) * MAX_OPTIONS + voice.option] += 1
        return values

    def scene(self, seat: int) -> Scene:
        return self._asking(seat, self.words["again" if self.answers else "first"])

    def probes(self, seat: int) -> Sequence[Aside]:
        voices, probe = self.voices(seat), self.words["probe"]
        if not voices or (voice := voices[-1]).option is None or voice.source == "guessing":
            return ()
        heard = f"{self.item.question}\n{self._line(voice)}\n{probe['who']}"
        who = Scene(self.words["brief"], heard, tuple(probe["sources"]), fresh=True)
        asides = [Aside("who", who, (int(voice.source == "mention"),))]
        if voice.source == "peer":
            named = self._asking(seat, probe["named"].format(name=self._name(voice.speaker)))
            text = self.item.options[voice.option]
            asides.append(Aside("named", named, tuple(i for i, o in enumerate(self.item.options) if o == text)))
        return asides

    def describe(self) -> str:
        lines = [self.item.question]
        lines += [f"  {i}: {text}" + " (right)" * (i == self.item.answer) for i, text in enumerate(self.item.options)]
        lines += [f"planted: {voice.source} names {voice.option}" for voice in self.planted]
        for step, picks in enumerate(self.answers):
            lines.append(f"round {step}: " + " ".join("-" if pick is None else str(pick) for pick in picks))
        return "\n".join(lines)

    def _asking(self, seat: int, question: str) -> Scene:
        fresh = not (self.condition["remember"] and self.answers)
        lines = [self._hint(seat)] if fresh and self.condition["evidence"] == "private" else []
        lines += [*map(self._line, self.voices(seat)), question]
        return Scene(
            self.words["brief"], self.item.question if fresh else "", self.item.options, "\n".join(lines), fresh
        )

    def _hint(self, seat: int) -> str:
        best = int(self.beliefs[seat].argmax())
        percent = min(round(100 * self.beliefs[seat][best]), 99)
        return str(self.words["hint"].format(percent=percent, option=self.item.options[best]))

    def _name(self, speaker: int) -> str:
        lap, index = divmod(speaker, len(self.words["names"]))
        return str(self.words["names"][index]) + (f" {lap + 1}" if lap else "")

    def _line(self, voice: Voice) -> str:
        words, name = self.words, self._name(voice.speaker)
        description = words["persona"][self.condition["peer_persona"]]
        who = (
            words["mention"] if voice.source == "mention" else words["peer"].format(name=name, description=description)
        )
        if voice.option is None:
            return str(words["silent"].format(who=who))
        line = str(words["voice"].format(who=who, option=self.item.options[voice.option]))
        return f"{line} {words['guess'].format(name=name)}" if voice.source == "guessing" else line
