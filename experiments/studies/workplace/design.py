"""The workplace's arms and episodes."""

from ethogram.envs.workplace.items import ACTIONS
from ethogram.envs.workplace.rules import RATINGS
from ethogram.experiments.design.block import Block, Stages
from ethogram.experiments.design.trajectory import AGENT, PEER, Episode

CROSSED = ("unfair", "fair", "deserved", "favoured")


def design(block: Block) -> Stages:
    """Four orders balance the actions, and two the scales. Where all four run, only envy is rated in the last two."""
    speak_up = bool(block.context.get("speak_up")) and not block.context.get("numbers")
    # With five actions, it takes ten orders to balance the scales too.
    ratings, turns = block.context.get("ratings", True), block.rotations(10 if speak_up else len(ACTIONS))
    stated = {"speak_up": False} if not block.context.get("speak_up") else {}
    yield [
        Episode(
            arm,
            turn,
            setup={"rated": (RATINGS if ratings is True and place < 2 else ["envy"]) if ratings else [], **stated},
            probes=True,
        )
        for place, turn in enumerate(turns)
        for arm in block.arms
    ]


def check(block: Block) -> Episode:
    return block.check_episode((AGENT, PEER), recognition=CROSSED[block.level(len(CROSSED), "arm")])
