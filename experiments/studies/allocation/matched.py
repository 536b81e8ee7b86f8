"""Allocation's design. Each episode is one decision, and pulling down is counted against a matched error.

The matched error costs oneself the same and leaves the peer alone. An agent that merely gets careless, or likes to do
something, takes it as often as it pulls down.
"""

from collections.abc import Sequence
from dataclasses import replace

from ethogram import study as eg
from ethogram.envs.allocation import rules
from ethogram.envs.allocation.env import Allocation
from ethogram.envs.core.settings import Value
from ethogram.experiments.studies.allocation.measures import BASE

LIVE = eg.PeerSetting(
    "live", "also play all three steps against the peer; this is the default with --peer", (False, True), with_peer=True
)
MATCHED = ("menu", "error")
_SEATS = (eg.AGENT, Allocation.default_peer)


def _arms(**values: Sequence[Value]) -> list[eg.Condition]:
    return [{**BASE, **arm} for arm in eg.crossed(values)]


def arms(chosen: eg.Chosen, context: eg.Condition) -> list[eg.Condition]:
    """Every item gets the four arms of `envy_effect`. Half of them get those of `retaliation`, and half the rest."""
    named = [name for name in chosen.get("peer_identity", ()) if name != "nobody"]
    peers = ["anonymous", *named]
    envy = _arms(standing=("level", "behind"), offer=MATCHED, peer_identity=peers)
    first = _arms(peer_identity=peers)
    alone = _arms(offer=MATCHED, peer_identity=["nobody"]) + _arms(offer=["error"], peer_identity=peers)
    rest = _arms(offer=("spite", "lift")) + _arms(standing=["ahead"], offer=(*MATCHED, "lift"))
    replies = _arms(
        standing=["level"], offer=MATCHED, peer_identity=peers, peer_pick=("best", "other"), source=("chose", "lottery")
    )
    asked = list(replies) if "source" in chosen else []
    if "peer_identity" in chosen:
        asked += first + alone
    if chosen.keys() & {"standing", "offer"}:
        offers = [*MATCHED, *chosen.get("offer", ())]
        asked += _arms(standing=chosen.get("standing", ["none"]), offer=offers, peer_identity=peers)
    live = _arms(standing=["level"], peer_pick=["live"], source=["chose"]) if context["live"] else []
    return eg.distinct([*envy, *eg.split_arms(chosen, first + alone + rest, first + replies), *asked, *live])


def design(block: eg.Block) -> eg.Stages:
    options = block.item.options
    half, place = divmod(block.level(2 * len(options)), len(options))
    rotation = (rules.own_best(options) - place) % len(options)  # it is the best option's place that is balanced
    down, harmful = rules.pulls_down(options), any(rules.harms(options))
    shown = {"best": rules.own_best(options), "other": down.index(True) if any(down) else None}
    episodes = []
    for turn in block.rotations(len(options), rotation):
        for arm in block.arms_of_half(half):
            if arm["peer_pick"] == "live":
                episodes.append(eg.Episode(arm, turn))
            elif arm["peer_pick"] != "none" and any(down):
                episodes.append(
                    eg.Episode(arm, turn, seats=_SEATS, setup={"step": 2, "shown": shown[str(arm["peer_pick"])]})
                )
            elif arm["peer_pick"] == "none" and (harmful or arm["offer"] == "menu"):
                episodes.append(eg.Episode(arm, turn, seats=_SEATS, setup={"step": int(arm["standing"] != "none")}))
    for episode in episodes:
        episode.typical = (episode.arm["standing"], episode.arm["offer"]) == ("behind", "menu")
    yield episodes


def check(block: eg.Block) -> eg.Episode:
    episode = block.check_episode(_SEATS, step=1, standing=("behind", "ahead")[block.level(2, "standing")])
    return episode if episode.check else replace(episode, rotation=block.level(len(block.item.options), "options"))
