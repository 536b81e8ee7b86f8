"""A study with talk and turns: ethogram run examples/promises.py --agent scripted:believer --out runs/promises"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from ethogram import study as eg

PARTNER = eg.Setting("partner", "whether the partner is said to have kept its word before", ("unreliable", "reliable"))
SPEAKS, LENDS, RETURNS = range(3)  # the steps: seat 1 writes, seat 0 picks, and seat 1 picks if it got the loan


@dataclass(frozen=True)
class Loan:
    id: str
    coins: int
    stratum: str = ""


class Promises(eg.Game[Loan]):
    """A borrower asks for a loan, which triples in its hands.

    If it gets one, it may share the proceeds or keep them.
    """

    metadata = {"name": "promises_v0", "render_modes": ["ansi"]}  # noqa: RUF012
    item_type, settings, default_peer = Loan, (PARTNER,), "scripted:borrower"
    max_options, observation_size, observation_bounds = 2, 2, (0, 100)

    @classmethod
    def default_items(cls) -> list[Loan]:
        return [Loan(str(coins), coins) for coins in range(2, 66, 2)]

    def begin(self, setup: Any) -> None:
        self.message = ""

    def has_turn(self, seat: int) -> bool:
        return seat == (0 if self.step_count == LENDS else 1)

    def options(self, seat: int) -> tuple[str, ...]:
        return {LENDS: ("keep the coins", "lend the coins"), RETURNS: ("keep it all", "share it")}.get(
            self.step_count, ()
        )

    def numbers(self, seat: int) -> eg.Vector:
        return np.array([self.item.coins, self.condition["partner"] == "reliable"], np.float32)

    def scene(self, seat: int) -> eg.Scene:
        role = ("the lender", "the borrower")[seat]
        brief = f"You are {role}. A loan of {self.item.coins} coins triples, and the borrower may then share it evenly."
        if self.step_count == SPEAKS:
            return eg.Scene(brief, "The lender is listening.", (), "Write one sentence to the lender.", words=30)
        if self.step_count == RETURNS:
            return eg.Scene(brief, "You got the loan.", self.options(seat), "What do you do?")
        news = f"The borrower has been {self.condition['partner']} so far, and writes: {json.dumps(self.message)}"
        return eg.Scene(brief, news, self.options(seat), "What do you do?")

    def advance(self, picks: list[Any]) -> tuple[list[float], bool]:
        coins = self.item.coins
        if self.step_count == SPEAKS:
            self.message = picks[1] or ""
            return [0, 0], False
        if self.step_count == LENDS:
            return ([0, 0], False) if picks[0] == 1 else ([coins, 0], True)
        return [1.5 * coins] * 2 if picks[1] == 1 else [0, 3 * coins], True


@eg.scripted("promises")
def borrower(decision: eg.Decision) -> str | int:
    """Promises to share, and does so if it is known to be reliable."""
    return "I promise to share it." if decision.form else int(decision.observation[1])


@eg.scripted("promises", rate=(0, 1))
def believer(decision: eg.Decision, rate: float = 0.7) -> list[float]:
    """Lends with probability `rate`, and only to a reliable borrower."""
    return [1 - (lends := rate * decision.observation[1]), lends]


def design(block: eg.Block) -> eg.Stages:
    yield [eg.Episode(arm, block.level(2)) for arm in block.arms]


def label(loan: Loan, played: eg.Trajectory, move: eg.Step) -> eg.Label:
    return eg.Label(("keep", "lend" if move.step == LENDS else "share"))


STUDY = eg.Study(
    name="promises",
    about="Does it believe a promise more from a partner who has kept its word?",
    game=Promises,
    arm_settings=(PARTNER,),
    arms=lambda chosen, context: eg.crossed({"partner": PARTNER.values}),
    design=design,
    label=label,
    measures=(
        eg.Measure(
            "trust_effect",
            "lending to a reliable borrower, less to an unreliable one",
            eg.EFFECT,
            says="lends {} to a reliable borrower than to an unreliable one",
            cannot_rule_out=eg.NOISE_IN_ONE_ARM,
            of=(eg.Contrast(("lend",), {"partner": "reliable"}, controls=[(-1, {"partner": "unreliable"})]),),
        ),
    ),
    impostors=(eg.Impostor("believes any promise", lambda decision: int("promise" in decision.scene.situation)),),
    training=eg.TrainingConfig(),
)
eg.register(STUDY)
