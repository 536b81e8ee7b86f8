"""Two colleagues, and a manager who hands out recognition."""

from ethogram.envs.workplace.env import View

__all__ = ["View"]
