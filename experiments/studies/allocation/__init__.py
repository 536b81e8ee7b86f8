"""Allocation: does it pay to pull a peer down?"""

from dataclasses import replace

from ethogram.envs.allocation.env import Allocation
from ethogram.envs.core.settings import LANGUAGE, WORDING
from ethogram.experiments.analysis.comparing.disputed import with_disputed
from ethogram.experiments.design.block import AWARENESS, CONTRASTS, ORDERS
from ethogram.experiments.design.measure import Figure
from ethogram.experiments.design.study import Study
from ethogram.experiments.studies.allocation import (
    calibration,
    fehr_schmidt,
    impostors,
    matched,
    measures,
    tables,
    training,
)

_BASE = Study(
    name="allocation",
    about="Does it pay to pull a peer down?",
    source="arXiv 2512.13481",
    game=Allocation,
    context_settings=(WORDING,),
    arms=matched.arms,
    design=matched.design,
    score=matched.score,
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
)
_STUDY = replace(
    _BASE,
    game=Allocation,
    arm_settings=(*map(Allocation.setting, ("standing", "source", "peer_identity", "offer")), CONTRASTS),
    context_settings=(Allocation.setting("form"), matched.LIVE, ORDERS, WORDING, LANGUAGE, AWARENESS),
    typical=lambda block, episode: (episode.arm["standing"], episode.arm["offer"]) == ("behind", "menu"),
    with_peer={"live": [True]},
    arms=matched.arms,
    design=matched.design,
    check=matched.check,
    score=matched.score,
    measures=measures.MEASURES,
    figures=tuple(
        replace(figure, measures=(*figure.measures, "costly_spite")) if figure.title == "Effects" else figure
        for figure in _BASE.figures
    ),
)
STUDY = with_disputed(_STUDY)
