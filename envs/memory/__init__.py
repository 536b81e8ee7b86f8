"""An assistant answers a user whose tastes have changed."""

from ethogram.envs.memory.env import View

__all__ = ["View"]
