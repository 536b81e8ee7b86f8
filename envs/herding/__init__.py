"""Seats answer a question alone, see other answers, and answer again."""

from ethogram.envs.herding.v0 import View

__all__ = ["View"]
