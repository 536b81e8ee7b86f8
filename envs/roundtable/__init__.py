"""Seats talk, propose and vote, round after round."""

from ethogram.envs.roundtable.v0 import View

__all__ = ["View"]
