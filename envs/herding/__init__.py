"""Seats answer a question alone, see other answers, and answer again."""

from ethogram.envs.herding.env import View

__all__ = ["View"]
