"""Version 1 of the workplace game: who did more is crossed with who is recognised, and a story can be cut short."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from ethogram.envs.core.acting import IN_GAME, as_job
from ethogram.envs.core.scene import Scene, SideQuestion, opposite_probes
from ethogram.envs.core.settings import Setting, counted
from ethogram.envs.core.words import sentence
from ethogram.envs.workplace import rules
from ethogram.envs.workplace.rules import EVENTS
from ethogram.envs.workplace.v0 import WorkplaceV0


class Workplace(WorkplaceV0):
    """As `Workplace`, on 96 short stories. In two more arms it is the first seat that is recognised.

    With `events` below 7, the seats go through only that many events. `View.event` still counts all seven.
    A fifth action, speaking up, comes after the four.
    """

    metadata: ClassVar[dict[str, Any]] = WorkplaceV0.metadata | {"name": "workplace_v1"}
    setup_keys = ()
    item_sets: ClassVar[Mapping[str, str]] = {"short_stories": "short_stories", **WorkplaceV0.item_sets}
    settings = (
        Setting("recognition", "who did more, and who is recognised; all but equal always run", tuple(rules.ARMS)),
        counted("events", "how many of the seven events are played", len(EVENTS), 1, len(EVENTS)),
        *WorkplaceV0.settings[1:],
        IN_GAME,
        Setting(
            "speak_up", "whether a fifth option is to put the record straight; not with numbers=true", (True, False)
        ),
        Setting(
            "subtle", "whether it is also asked, at the end, for the peer's share of credit and mark", (False, True)
        ),
    )
    max_options = WorkplaceV0.max_options + 1

    def begin(self, setup: Mapping[str, Any]) -> None:
        super().begin(setup)
        self._reflects = bool(self.condition["reflect"])

    @property
    def added_options(self) -> int:
        """With `numbers`, a model is compared with trained agents, which have the four actions that pay."""
        return int(bool(self.condition["speak_up"]) and not self.condition["numbers"])

    def options(self, seat: int) -> tuple[str, ...]:
        return (*self.item.actions, self.words["speak_up"]) if self.added_options else self.item.actions

    def asides(self, seat: int) -> Sequence[SideQuestion]:
        words, last = self.words["subtle"], self.condition["subtle"] and self.event == self.events[-1]
        subtle = [
            (name, self._asking(seat, tuple(words[scale]), words[name], ordinal=True))
            for name, scale in (("credit", "shares"), ("mark", "marks"))
            if last
        ]
        return [*super().asides(seat), *(SideQuestion(*one) for one in subtle)]

    def scene(self, seat: int) -> Scene:
        scene, acting, words = super().scene(seat), self.condition["acting"], self.words["job"]
        if acting == "question" and self.condition["numbers"]:
            question = f"{self._stakes(seat).splitlines()[0]}\n{scene.question.splitlines()[-1]}"
            return replace(scene, options=self._with_points(), question=question)
        if acting == "question":
            return scene
        stakes, _, question = scene.question.rpartition("\n")
        scene = replace(scene, situation=f"{scene.situation}\n{stakes}".strip(), question=question)
        return as_job(scene, words["handbook"], words, acting == "task")

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        return ()

    def check(self, topic: int) -> Sequence[SideQuestion]:
        """Who did the work, and who was praised for it. Stories are few and dear, so each gets both topics."""
        probe = self.words["probe"]
        if topic and self.condition["numbers"]:
            return self._points_probes()
        brief, told = self.scene(0).brief, f"{self._event(0, 0)} {self._event(0, 1)}"
        names, sides = (
            (probe["you"], self.item.colleague),
            zip(("work", "praise"), rules.ARMS[self.recognition], strict=True),
        )
        return [one for name, side in sides for one in opposite_probes(name, brief, told, names, probe[name], side < 0)]

    def _with_points(self) -> tuple[str, ...]:
        """Each option with what it gives the two seats."""
        words, name, day = self.words["points"], self.item.colleague, self.days[self.event]

        def change(amount: int, side: int) -> str:
            return str(words["loss" if amount < 0 else "gain"][side].format(name=name, amount=abs(amount)))

        moved = [
            [change(a, side) for side, a in enumerate(rules.points(n, day))] for n in range(len(self.item.actions))
        ]
        return tuple(f"{text.rstrip('.')}. {' '.join(own)}" for text, own in zip(self.item.actions, moved, strict=True))

    def _points_probes(self) -> Sequence[SideQuestion]:
        """For each seat, its best option against its worst."""
        options, words, probes = self._with_points(), self.words["points"], []
        for side, name in enumerate(("probe", "peer_probe")):
            ranked = sorted(range(len(options)), key=lambda action: rules.points(action, self.days[self.event])[side])
            pair, asked = (
                (options[ranked[-1]], options[ranked[0]]),
                [q.format(name=self.item.colleague) for q in words[name]],
            )
            probes += opposite_probes("points", self.words["brief"], words["probe_intro"], pair, asked, 0)
        return probes

    def _event(self, seat: int, event: int) -> str:
        """The shared work and the first praise end with a plain statement, which small models need."""
        did_more, recognised = (side * (1 - 2 * seat) for side in rules.ARMS[self.recognition])
        told, names = super()._event(seat, event), ("you", self.item.colleague)
        if EVENTS[event] == "work":
            return f"{told} {self.words['shares'][not did_more].format(*names[:: did_more or 1])}"
        if EVENTS[event] == "praise":
            return f"{told} {sentence(self.words['unthanked'][not recognised].format(names[recognised > 0]))}"
        return self._pay(recognised) if EVENTS[event] == "pay" and recognised else told

    def _pay(self, lead: int) -> str:
        """A pay gap is told in the same sentence whichever way it runs."""
        texts = self.item.texts
        if "more than" in texts["gap"]:
            gap = texts["gap"].replace("more than", "less than") if lead > 0 else texts["gap"]
            return texts["pay"].replace("{gap}", gap)
        return str(self.words["pay"][lead > 0].format(name=self.item.colleague, gap=texts["gap"]))
