"""Two seats pick from a menu of points for themselves and for each other."""

from ethogram.envs.allocation.env import View

__all__ = ["View"]
