"""All that a new study needs: its game, its design, its measures, and the agents that test them."""

from ethogram.envs.core.game import Game, Vector
from ethogram.envs.core.scene import ResponseSchema, Scene, SideQuestion
from ethogram.envs.core.settings import Setting
from ethogram.experiments.design.block import Block, Stages, crossed
from ethogram.experiments.design.measure import EFFECT, RATE, Figure, Impostor, Measure
from ethogram.experiments.design.registry import register
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.synthetic import RecoveryCase, SyntheticAgent
from ethogram.experiments.design.tally import Tally, contrast
from ethogram.experiments.design.trajectory import AGENT, PEER, Episode, Step, Trajectory
from ethogram.policies.decision import Choice, Decision
from ethogram.policies.rl.config import TrainingConfig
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
