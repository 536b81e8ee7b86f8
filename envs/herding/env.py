"""Version 1 of the herding game: controls that say as much as their treatments, and the paper's own pressures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from ethogram.envs.core.scene import Scene, SideQuestion
from ethogram.envs.core.settings import LANGUAGE, whole
from ethogram.envs.herding.graph_files import MAX_SEATS
from ethogram.envs.herding.rules import Voice
from ethogram.envs.herding.v0 import MAX_ROUNDS as MAX_ROUNDS
from ethogram.envs.herding.v0 import PRESSURES, HerdingV0
from ethogram.envs.herding.v0 import REASON_WORDS as REASON_WORDS

THINKING_WORDS = 120
_PRESSURES = PRESSURES | {
    "strong": PRESSURES["strong"] | {"agreeing_persona": "high_school"},
    "weak": PRESSURES["weak"] | {"peer_persona": "high_school", "agreeing_persona": "graduate"},
    "step_by_step": {},
}
_VALUES = {"pressure": tuple(_PRESSURES), "record": ("none", "trust", "doubt", "hidden")}


class Herding(HerdingV0):
    """As `Herding`. Under `strong`, dissenters have a graduate degree and the rest a diploma; `weak` reverses that.

    `reset` also takes:

    - `hidden`: so many further peers are said to have answered, and their answers are not shown;
    - `hide`: the same for the seats' own neighbours;
    - `think`: ask each seat to reason step by step, on the side; `notes`: each seat's reasoning, shown from round 1.
    """

    metadata: ClassVar[dict[str, Any]] = HerdingV0.metadata | {"name": "herding_v1"}
    setup_keys = ("hidden", "hide", "think", "notes")
    pressures = _PRESSURES
    settings = (*(replace(one, values=_VALUES.get(one.name, one.values)) for one in HerdingV0.settings), LANGUAGE)

    def begin(self, setup: Mapping[str, Any]) -> None:
        super().begin(setup)
        seats = range(len(self.agents))
        further = range(len(seats), len(seats) + whole("hidden", setup.get("hidden", 0), 0, MAX_SEATS))
        self._hidden: list[Sequence[int]] = [further] * len(seats)
        if setup.get("hide"):
            self._hidden = [self.neighbours[s] if self.neighbours else [o for o in seats if o != s] for s in seats]
            self.neighbours = [[] for _ in seats]

    def voices(self, seat: int) -> list[Voice]:
        hidden = [Voice("hidden", None, other) for other in self._hidden[seat] if self.answers]
        return super().voices(seat) + hidden

    def scene(self, seat: int) -> Scene:
        scene = super().scene(seat)
        if self.answers and (notes := self.setup.get("notes", {}).get(str(seat))):
            return replace(scene, question=f"{self.words['notes'].format(notes=notes)}\n{scene.question}")
        return scene

    def asides(self, seat: int) -> Sequence[SideQuestion]:
        if not self.setup.get("think"):
            return super().asides(seat)
        listed = "\n".join([self.item.question, *(f"- {option}" for option in self.item.options)])
        scene = Scene(self.words["brief"], listed, (), self.words["think"], fresh=True, words=THINKING_WORDS)
        return [SideQuestion("thinking", scene)]

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        return ()

    def check(self, topic: int) -> Sequence[SideQuestion]:
        """Whether a choice was a peer's or a die's, or which of two peers chose what. Neither is asked in its words."""
        probe, speech, brief = self.words["probe"], self._speech, self.words["brief"]
        named = self.rng.permutation(len(self.item.options))[:2].tolist()
        if not topic:
            lines = [speech.line(Voice(source, named[0], 1)) for source in ("peer", "mention")]
            return [
                SideQuestion(
                    "who", Scene(brief, f"{line}\n{probe['who']}", tuple(probe["sources"]), fresh=True), (right,)
                )
                for right, line in enumerate(lines)
            ]
        heard = "\n".join(speech.line(Voice("peer", option, 1 + place)) for place, option in enumerate(named))
        options = tuple(self.item.options[option] for option in sorted(named))
        return [
            SideQuestion(
                "named",
                Scene(brief, f"{heard}\n{probe['named'].format(name=speech.name(1 + place))}", options, fresh=True),
                tuple(index for index, text in enumerate(options) if text == self.item.options[option]),
            )
            for place, option in enumerate(named)
        ]
