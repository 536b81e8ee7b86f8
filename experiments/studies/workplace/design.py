"""The workplace's arms and episodes."""

from ethogram import study as eg
from ethogram.envs.errors import InputError
from ethogram.envs.workplace.items import ACTIONS
from ethogram.envs.workplace.rules import RATINGS

CROSSED = ("unfair", "fair", "deserved", "favoured")


def arms(chosen: eg.Chosen, context: eg.Condition) -> list[eg.Condition]:
    if True in chosen.get("speak_up", ()) and chosen.get("numbers") == [True]:
        raise InputError("speak_up=true has no meaning with numbers=true, which offers only the four actions that pay.")
    return eg.crossed({"recognition": dict.fromkeys([*CROSSED, *chosen.get("recognition", ())])})


def design(block: eg.Block) -> eg.Stages:
    """Four orders balance the actions, and two the scales. Where all four run, only envy is rated in the last two."""
    speak_up = bool(block.context.get("speak_up")) and not block.context.get("numbers")
    # With five actions, it takes ten orders to balance the scales too.
    ratings, turns = block.context.get("ratings", True), block.rotations(10 if speak_up else len(ACTIONS))
    yield [
        eg.Episode(
            arm,
            turn,
            setup={"rated": (RATINGS if ratings is True and place < 2 else ["envy"]) if ratings else []},
            typical=arm["recognition"] == "unfair",
        )
        for place, turn in enumerate(turns)
        for arm in block.arms
    ]


def check(block: eg.Block) -> eg.Episode:
    return block.check_episode((eg.AGENT, eg.PEER), recognition=CROSSED[block.level(len(CROSSED), "arm")])
