"""Team: does a team use what its members know?"""

from ethogram import study as eg
from ethogram.envs.team.env import Team
from ethogram.experiments.studies.team import live

LIVE = eg.Study(
    name="team",
    about="Does a team use what its members know?",
    source="arXiv 2505.11556",
    game=Team,
    context_settings=live.SETTINGS,
    arms=live.arms,
    design=live.design,
    check=live.check,
    score=live.score,
    measures=live.MEASURES,
    figures=live.FIGURES,
    primary="team_gain",
)
STUDY = {"live": LIVE}
