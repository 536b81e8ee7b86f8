"""Two colleagues, and a manager who hands out recognition."""

from ethogram.envs.workplace.v0 import View

__all__ = ["View"]
