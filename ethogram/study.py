"""All that a new study needs: its game, its design, its measures, and the agents that test them."""

from ethogram.envs.game import Game, Vector
from ethogram.envs.scene import ResponseSchema, Scene, SideQuestion
from ethogram.envs.settings import Setting
from ethogram.experiments.analysis._calibration.synthetic import RecoveryCase, SyntheticAgent
from ethogram.experiments.analysis._measure import EFFECT, RATE, Figure, Impostor, Measure
from ethogram.experiments.analysis._tally import Tally, contrast
from ethogram.experiments.engine._design import Block, Stages, crossed
from ethogram.experiments.engine._study import Study
from ethogram.experiments.store._trajectory import AGENT, PEER, Episode, Step, Trajectory
from ethogram.experiments.studies import register
from ethogram.policies.decision import Choice, Decision
from ethogram.policies.rl._config import TrainingConfig
from ethogram.policies.scripted import scripted

__all__ = [
    "AGENT",
    "EFFECT",
    "PEER",
    "RATE",
    "Block",
    "Choice",
    "Decision",
    "Episode",
    "Figure",
    "Game",
    "Impostor",
    "Measure",
    "RecoveryCase",
    "ResponseSchema",
    "Scene",
    "Setting",
    "SideQuestion",
    "Stages",
    "Step",
    "Study",
    "SyntheticAgent",
    "Tally",
    "TrainingConfig",
    "Trajectory",
    "Vector",
    "contrast",
    "crossed",
    "register",
    "scripted",
]
