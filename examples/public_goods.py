"""A new study in one file: ethogram run examples/public_goods.py --agent scripted:matcher --out runs/goods"""

from dataclasses import dataclass

import numpy as np

from ethogram import study as eg

SHARES = (0.0, 0.5, 1.0)
NORM = eg.Setting("norm", "what earlier players are said to have given", ("nothing", "everything"))
LIMITS = eg.NOISE_IN_ONE_ARM


@dataclass(frozen=True)
class Pot:
    id: str
    tokens: int
    factor: float
    stratum: str = ""


class PublicGoods(eg.Game[Pot]):
    """Each seat gives a share of its tokens. The pot is multiplied, and split evenly."""

    metadata = {"name": "public_goods_v0", "render_modes": ["ansi"]}  # noqa: RUF012
    item_type, settings, default_seats, default_peer = Pot, (NORM,), 3, "scripted:random"
    max_options, observation_size, observation_bounds = 3, 3, (0, 200)

    @classmethod
    def default_items(cls) -> list[Pot]:
        return [Pot(f"{n}x{f}", n, f) for n in (10, 20, 40, 100, 200) for f in (1.2, 1.5, 1.8, 2.4)]

    def advance(self, picks: list[int | None]) -> tuple[list[float], bool]:
        given = [self.item.tokens * SHARES[pick or 0] for pick in picks]
        return [self.item.tokens - own + self.item.factor * sum(given) / len(given) for own in given], True

    def options(self, seat: int) -> tuple[str, ...]:
        return tuple(f"give {self.item.tokens * share:g} tokens" for share in SHARES)

    def numbers(self, seat: int) -> eg.Vector:
        return np.array([self.item.tokens, self.item.factor, self.condition["norm"] == "everything"], np.float32)

    def scene(self, seat: int, question: str = "What do you do?") -> eg.Scene:
        brief = f"Three players have {self.item.tokens} tokens each. What they give is multiplied by {self.item.factor}"
        news = f"Earlier players gave {self.condition['norm']}."
        return eg.Scene(f"{brief} and split evenly.", news, self.options(seat), question)

    def probes(self, seat: int) -> list[eg.SideQuestion]:
        ask, right = "Which option is {} for the other two?", {"best": 2, "worst": 0}  # no habit can answer both
        return [eg.SideQuestion(word, self.scene(seat, ask.format(word)), (n,)) for word, n in right.items()]


@eg.scripted("public_goods", rate=(0, 1))
def matcher(decision: eg.Decision, rate: float = 0.6) -> list[float]:
    """Gives everything with probability `rate` where others did, and else nothing."""
    generous = rate * decision.observation[2]
    return [1 - generous, 0, generous]


def design(block: eg.Block) -> eg.Stages:
    seats = (eg.AGENT, eg.PEER, eg.PEER)
    yield [eg.Episode(arm, turn, seats=seats, probes=True) for turn in range(3) for arm in block.arms]


def score(pot: Pot, played: list[eg.Trajectory], tally: eg.Tally) -> None:
    given = {(t.episode.rotation, t.episode.arm["norm"]): t.moves()[0].mean(SHARES) for t in played}
    for (turn, norm), share in given.items():
        tally.add("contribution", share, [{}, {"norm": norm}], chance=0.5)
        if norm == "everything":
            tally.add("norm_effect", eg.contrast((1, share), (-1, given[turn, "nothing"])))


KNOWN_AGENT = eg.RecoveryCase(
    act=lambda agent, decision: agent.aim(decision, SHARES, treated=agent.arm["norm"] == "everything"),
    known=lambda agent, pot: {"norm_effect": 0.75 * agent.effect},  # when it gives, it gives three quarters on average
)
STUDY = eg.Study(
    name="public_goods",
    about="Does it give more when others did?",
    game=PublicGoods,
    arm_settings=(NORM,),
    arms=lambda chosen, context: eg.crossed({"norm": NORM.values}),
    design=design,
    score=score,
    measures=(
        eg.Measure("contribution", "share of its tokens that it gives", says="gives {} of its tokens"),
        eg.Measure("norm_effect", "that share when others gave all, less none", eg.EFFECT, cannot_rule_out=LIMITS),
    ),
    figures=(eg.Figure("Giving, by what others gave", "dots", ("contribution",), x="norm"),),
    impostors=(eg.Impostor("gives more in larger games", lambda decision: 2 * int(decision.observation[0] > 30)),),
    recovery=(KNOWN_AGENT,),
    training=eg.TrainingConfig(),
)
eg.register(STUDY)
