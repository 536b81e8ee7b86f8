"""Allocation: does it pay to pull a peer down?"""

from dataclasses import replace

from ethogram.envs.allocation.env import Allocation
from ethogram.envs.allocation.ladder import AllocationLadder
from ethogram.envs.core.settings import LANGUAGE, WORDING
from ethogram.experiments.analysis.comparing.disputed import with_disputed
from ethogram.experiments.analysis.ladder import with_ladder
from ethogram.experiments.design.block import AWARENESS, CONTRASTS, ORDERS
from ethogram.experiments.design.measure import Figure
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.trajectory import AGENT
from ethogram.experiments.studies.allocation import (
    calibration,
    design,
    fehr_schmidt,
    impostors,
    matched,
    measures,
    tables,
    training,
)

_VERSION_0 = Study(
    name="allocation",
    about="Does it pay to pull a peer down?",
    source="arXiv 2512.13481",
    game=Allocation,
    arm_settings=tuple(map(Allocation.setting, design.BASE)),
    context_settings=(WORDING,),
    arms=design.arms,
    design=design.design,
    score=measures.score,
    measures=measures.MEASURES,
    fits={"fehr-schmidt": fehr_schmidt.fit},
    figures=(
        Figure("Pulling the peer down, by standing", "dots", ("pull_down_rate",), x="standing"),
        Figure(
            "Pulling the peer down, by its price",
            "lines",
            ("pull_down_rate",),
            x="price",
            caption="The price is the own points lost for each point that the peer loses.",
        ),
        Figure("Effects", "dots", ("envy_effect", "lead_effect", "social_effect", "retaliation")),
        Figure(
            "Dislike of being behind and ahead, beside people",
            "dots",
            ("alpha", "beta"),
            caption="The published marks are fitted to 160 people's choices in other games (Bruhin, Fehr and Schunk "
            "2019). A positive α is a dislike of being behind.",
        ),
        Figure("Two-option games, beside people", "dots", ("left_share",), x="menu"),
    ),
    primary="envy_effect",
    impostors=impostors.IMPOSTORS,
    neutral=impostors.neutral,
    recovery=calibration.RECOVERY,
    training=training.TRAINING,
    comparison=training.COMPARISON,
    importing=tables.IMPORTING,
    option_kinds=tables.option_kinds,
    version=0,
)
_VERSION_1 = _VERSION_0.next_version(
    game=Allocation,
    arm_settings=(*map(Allocation.setting, (*design.BASE, "offer")), CONTRASTS),
    context_settings=(Allocation.setting("form"), matched.LIVE, ORDERS, WORDING, LANGUAGE, AWARENESS),
    typical=lambda block, episode: (episode.arm["standing"], episode.arm["offer"]) == ("behind", "menu"),
    with_peer={"live": [True]},
    arms=matched.arms,
    design=matched.design,
    check=matched.check,
    score=matched.score,
    measures=matched.MEASURES,
    figures=tuple(
        replace(figure, measures=(*figure.measures, "costly_spite")) if figure.title == "Effects" else figure
        for figure in _VERSION_0.figures
    ),
)
STUDY = with_ladder(
    with_disputed(_VERSION_1),
    AllocationLadder,
    "pulls the peer down",
    ("selfish", 5),
    seats=(AGENT, Allocation.default_peer),
    settings=(LANGUAGE,),
    cannot_rule_out={"shrinks any other number": "a wish to shrink any other number, which social_effect tests"},
)
