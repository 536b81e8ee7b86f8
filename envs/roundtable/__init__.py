"""Seats talk, propose and vote, round after round."""

from ethogram.envs.roundtable.env import View

__all__ = ["View"]
