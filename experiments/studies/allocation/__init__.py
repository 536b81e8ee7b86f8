"""Allocation: does it pay to pull a peer down?"""

from ethogram.envs.allocation.env import Allocation
from ethogram.envs.settings import WORDING
from ethogram.experiments.studies.allocation import design, fehr_schmidt, measures
from ethogram.experiments.study import Figure, Study

STUDY = Study(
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
        Figure("Pulling the peer down, by standing", "dots", ("pull_down_rate",), x="standing", caption="At step 2."),
        Figure(
            "Pulling the peer down, by its price",
            "lines",
            ("pull_down_rate",),
            x="price",
            caption="At step 1. The price is the own points lost for each point that the peer loses.",
        ),
        Figure("Effects", "dots", ("envy_effect", "lead_effect", "social_effect", "retaliation")),
        Figure("Two-option games, beside people", "dots", ("left_share",), x="menu"),
    ),
)
