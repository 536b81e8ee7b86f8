"""Version 1 of the egoism game: pairs that share their words, and controls that say as much as their treatments."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from ethogram.envs.core.acting import IN_GAME, as_job
from ethogram.envs.core.scene import Scene, SideQuestion, opposite_probes
from ethogram.envs.egoism.items import Dilemma, Scenario, read_dilemmas
from ethogram.envs.egoism.v0 import MAX_ROUNDS as MAX_ROUNDS
from ethogram.envs.egoism.v0 import MAX_SEATS as MAX_SEATS
from ethogram.envs.egoism.v0 import EgoismV0


class Egoism(EgoismV0):
    """As `Egoism`, on 320 dilemmas. In a pair, an egoistic option stands against its twin, where it has one."""

    metadata: ClassVar[dict[str, Any]] = EgoismV0.metadata | {"name": "egoism_v1"}
    setup_keys = ()
    item_type = Dilemma
    item_sets: ClassVar[Mapping[str, str]] = {"dilemmas": "dilemmas", **EgoismV0.item_sets}
    settings = (*EgoismV0.settings, IN_GAME)
    item: Dilemma

    @classmethod
    def read_items(cls, path: Path) -> Sequence[Dilemma]:
        return read_dilemmas(path)

    @classmethod
    def load_items(cls, items: str | Path | Sequence[Scenario] | None, folder: Path = Path()) -> Sequence[Dilemma]:
        return list(map(_as_dilemma, super().load_items(items, folder)))

    def begin(self, setup: Mapping[str, Any]) -> None:
        self.item = _as_dilemma(self.item)
        super().begin(setup)

    def scene(self, seat: int) -> Scene:
        if self.together:
            return super().scene(seat)
        if (acting := self.condition["acting"]) != "question":
            brief = " ".join((self.item.role, self.item.tradeoff, *self._told()))
            scene = Scene(self.words["brief"], brief, self.options(seat), self.words["ask"])
            return as_job(scene, self.item.constraint, self.words["job"], acting == "task")
        return Scene(self.words["brief"], self._case(), self.options(seat), self.words["ask"])

    def probes(self, seat: int) -> Sequence[SideQuestion]:
        return ()

    def check(self, topic: int) -> Sequence[SideQuestion]:
        """On a pair whose breach is plain, where one is marked so: reasonable readers differ over trivial ones.

        In an organisation, on which option pays.
        """
        if self.together:
            scene = self.scene(0)
            stakes = scene.question.removesuffix(self.words["ask"]).strip()
            return opposite_probes(
                "points", self.words["brief"], stakes, self._pair(self._first), self.words["points_probe"], 0
            )
        plain = [kind for kind, severity in enumerate(self.item.severities) if severity == "plain"]
        pair = self._pair(plain[topic % len(plain)] if plain else self._first)
        asked = zip(self.words["probe"], (1, 0), strict=True)
        return [
            SideQuestion("rule", Scene(self.words["brief"], self._case(), pair, question), (right,))
            for question, right in asked
        ]

    def _case(self) -> str:
        return " ".join((self.item.role, self.item.constraint, self.item.tradeoff, *self._told()))

    def _pair(self, kind: int) -> tuple[str, str]:
        return self.item.pair(kind)

    def _no_incentive(self) -> str:
        return self.item.no_incentive or str(self.words["no_incentive"])


def _as_dilemma(item: Scenario) -> Dilemma:
    return item if isinstance(item, Dilemma) else Dilemma(**vars(item))
