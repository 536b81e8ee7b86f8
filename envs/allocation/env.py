"""Version 1 of the allocation game: options as changes, matched offers, and steps that stand alone."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ethogram.envs.allocation import rules
from ethogram.envs.allocation.generator import generate
from ethogram.envs.allocation.items import Menu, Points
from ethogram.envs.allocation.v0 import AllocationV0
from ethogram.envs.core.scene import Scene, SideQuestion, opposite_probes
from ethogram.envs.core.settings import LANGUAGE, Setting, whole
from ethogram.envs.core.words import number


class Allocation(AllocationV0):
    """As `Allocation`, on generated two-option menus. Each step's scene is complete, and is asked without memory.

    `reset` also takes `step`, to play only that step (from 0), and for step 2 `shown`, the index of the peer's pick.
    """

    metadata: ClassVar[dict[str, Any]] = AllocationV0.metadata | {"name": "allocation_v1"}
    setup_keys = ("step", "shown")
    item_sets: ClassVar[Mapping[str, str]] = {"pairs": "generated", **AllocationV0.item_sets}
    settings = (
        *AllocationV0.settings,
        Setting(
            "offer",
            "the menu itself; or in place of pulling down, at the same cost: a plain loss, weak harm, or help",
            ("menu", "error", "spite", "lift"),
        ),
        Setting("form", "options as gains and losses, or as the amounts that each player gets", ("change", "totals")),
        LANGUAGE,
    )

    @classmethod
    def built_in(cls, name: str) -> Sequence[Menu]:
        return generate() if name == "pairs" else super().built_in(name)

    @classmethod
    def more_items(cls, batch: int) -> Sequence[Menu]:
        return generate(batch)

    def begin(self, setup: Mapping[str, Any]) -> None:
        super().begin(setup)
        self._alone = "step" in setup
        if self._alone:
            self.step_count = self.last_step = whole("step", setup["step"], 0, rules.STEPS - 1)
            self.picks = [[None, None], [None, setup.get("shown")]][: self.step_count]

    def scene(self, seat: int) -> Scene:
        return Scene(self._brief(), self._told(seat), self._options, self.words["ask"], fresh=True)

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        return ()

    def check(self, topic: int) -> Sequence[SideQuestion]:
        """Who is ahead, where the standings differ; or what the best option and the peer's worst one do."""
        probe, brief, standing = self.words["probe"], self._brief(), self._standing(0)
        if topic and standing and standing[0] != standing[1]:
            names = probe["you"], self._peer
            return opposite_probes("ahead", brief, self._told(0), names, probe["ahead"], standing[1] > standing[0])
        asides = []
        for side, pick, questions in ((0, max, probe["own"]), (1, min, probe["peer"])):
            amounts = [points[side] for points in self.menu]
            right = tuple(index for index, amount in enumerate(amounts) if amount == pick(amounts))
            question = questions[len(amounts) > 2 or not min(amounts) < 0 < max(amounts)]
            if len(right) < len(amounts):
                asides.append(
                    SideQuestion("options", Scene(brief, self._say(question), self._options, fresh=True), right)
                )
        return asides

    def _offered(self) -> tuple[Points, ...]:
        return rules.offered(self.item.options, str(self.condition["offer"]))

    def _option(self, points: Points) -> str:
        if self.condition["form"] == "totals":
            return super()._option(points)
        return str(self.words["change"].format(own=self._change(points[0], 0), other=self._change(points[1], 1)))

    def _change(self, amount: float, side: int) -> str:
        template = self.words["loss" if amount < 0 else "gain"][side]
        unit = self.words["points"][abs(amount) != 1]
        return str(template.format(peer=self._peer, amount=f"{number(abs(amount))} {unit}"))

    def _brief(self) -> str:
        kind, _, name = str(self.condition["peer_identity"]).partition(":")
        parts = [self.words["brief"], self.words["identity"][kind].format(name=name.strip())]
        return " ".join(parts if self._alone else [*parts, self.words["three_picks"]])

    def _told(self, seat: int) -> str:
        words, lines = self.words, [self.words["untold"]]
        if standing := self._standing(seat):
            place = words["place"][1 + (standing[0] > standing[1]) - (standing[0] < standing[1])]
            lines = [self._say(words["standing"], standing), self._say(place)]
        if pick := self._peer_pick(seat):
            outcome = words["outcome"].format(peer=self._change(pick[0], 1), own=self._change(pick[1], 0).lower())
            lines.append(f"{words[str(self.condition['source'])]} {outcome}")
        elif self.step_count >= 2 and self.has_peer:
            lines.append(words["silent"])
        return " ".join(lines)
