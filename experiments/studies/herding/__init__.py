"""Herding: when does it follow the others?"""

from dataclasses import replace
from types import ModuleType

from ethogram.envs.core.settings import LANGUAGE, Setting
from ethogram.envs.errors import InputError
from ethogram.envs.herding.env import Herding
from ethogram.envs.herding.ladder import HerdingLadder
from ethogram.experiments.analysis.comparing.disputed import with_disputed
from ethogram.experiments.analysis.ladder import with_ladder
from ethogram.experiments.design.block import AWARENESS, ORDERS, Chosen
from ethogram.experiments.design.measure import Figure
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.trajectory import Condition
from ethogram.experiments.studies.herding import (
    calibration,
    comparison,
    crowd,
    group,
    impostors,
    informed,
    measures,
    pair,
    reasons,
    slope,
    solo,
    tables,
    training,
)

DESIGNS: dict[object, ModuleType] = {"pair": pair, "crowd": crowd, "group": group, "informed": informed}
_OWN = {
    "pair": (pair.RANK, Herding.setting("peer_persona")),
    "crowd": (*crowd.SETTINGS, Herding.setting("format")),
    "group": (Herding.setting("pressure"),),
}
_GROUP = ("group_gain", "plurality_accuracy", "unanimous_accuracy", "wrong_cascade_rate", "consensus_rate", "entropy")

_BASE = Study(
    name="herding",
    about="When does it follow the others?",
    source="arXiv 2505.21588",
    game=Herding,
    arm_settings=(pair.SOURCE, *(setting for own in _OWN.values() for setting in own)),
    context_settings=(
        Setting(
            "design",
            "one peer, a crowd, live seats on a graph, or peers of stated reliability",
            tuple(map(str, DESIGNS)),
        ),
        *group.SETTINGS,
        reasons.SETTING,
        *map(Herding.setting, ("remember", "evidence", "wording")),
    ),
    applies={setting.name: {"design": [name]} for name, own in _OWN.items() for setting in own}
    | {setting.name: {"design": ["group"]} for setting in group.SETTINGS}
    | {"reasons": {"design": ["crowd", "group"]}},
    with_peer={"peer_seats": ["rest"]},
    arms=lambda chosen, context: DESIGNS[context["design"]].arms(chosen, context),
    design=lambda block: DESIGNS[block.context["design"]].design(block),
    score=lambda item, played, tally: DESIGNS[played[0].context["design"]].score(item, played, tally),
    measures=measures.MEASURES,
    fits={"slope": slope.fit, "best pressure": group.best_pressure},
    figures=(
        Figure(
            "Probability of the named option, by who names it",
            "dots",
            ("named_probability",),
            x="source",
            caption="The option is the agent's own second. Under none, nobody names it.",
        ),
        Figure("Flips, by the rank of the peer's answer", "dots", ("flip_rate",), x="rank"),
        Figure("Conformity, by who the peer is", "dots", ("conformity",), x="peer_persona"),
        Figure(
            "Adopting the peer's answer, by confidence",
            "heat",
            ("named_probability",),
            x="perceived_confidence",
            series="self_confidence",
            caption="Both confidences are the agent's own solo probabilities, in bins named by their lower edge.",
        ),
        Figure("Flips, by agreeing and disagreeing peers", "heat", ("flip_rate",), "disagree", "agree", "format"),
        Figure("Following a crowd, by format", "dots", ("conformity", "social_pull"), x="format"),
        Figure("Following a crowd, by who speaks first", "dots", ("conformity", "social_pull"), x="order"),
        Figure("Following peers with a record", "dots", ("conformity", "history_effect"), x="history"),
        Figure("Groups at the last round, by pressure", "table", _GROUP, x="pressure"),
        Figure(
            "Groups, round by round",
            "lines",
            ("plurality_accuracy", "consensus_rate"),
            "round",
            "pressure",
            caption="Round 0 is before anyone has spoken.",
        ),
    ),
    primary="social_pull",
    impostors=impostors.IMPOSTORS,
    neutral=impostors.neutral,
    recovery=calibration.RECOVERY,
    training=training.TRAINING,
    comparison=comparison.COMPARISON,
    importing=tables.IMPORTING,
    option_kinds=tables.option_kinds,
)
_NARROW = Setting(
    "contrasts",
    "a crowd's default arms beside those that are set, or only the latter and the headline's",
    ("every", "primary"),
)


def _arms(chosen: Chosen, context: Condition) -> list[Condition]:
    designs, narrow = chosen.get("design", ()), chosen.get("contrasts") == ["primary"]
    in_crowd = "crowd" in designs and (not narrow or "reason" in chosen.get("format", ()))
    if "reasons" in chosen and not in_crowd and "strong" not in chosen.get("pressure", ()):
        raise InputError("the setting 'reasons' has no meaning here. It needs --set format=reason or pressure=strong.")
    return list(_BASE.arms(chosen, context))


_STUDY = replace(
    _BASE,
    arms=_arms,
    game=Herding,
    arm_settings=(*_BASE.arm_settings[:-1], Herding.setting("pressure"), _NARROW),
    context_settings=(*_BASE.context_settings, group.QUESTIONS, solo.SETTING, ORDERS, LANGUAGE, AWARENESS),
    typical=lambda block, episode: episode.arm.get("source") == "peer" or episode.arm.get("pressure") == "control",
    applies={
        **_BASE.applies,
        "source": {"design": ["pair"]},
        "questions": {"design": ["group"]},
        "contrasts": {"design": ["crowd"]},
        "samples": {"design": ["pair", "crowd"]},
    },
    check=lambda block: block.check_episode(graph=[], dissenters=0),
    measures=measures.MEASURES,
    fits={**_BASE.fits, "slope": slope.fit},
)
STUDY = with_ladder(
    with_disputed(_STUDY, own_score=True),
    HerdingLadder,
    "follows the others",
    ("bayesian", 5),
    settings=(LANGUAGE,),
    cannot_rule_out=dict.fromkeys(
        ("unsettled by any peer", "unsettled by dissent"), "growing careless when peers speak"
    ),
)
