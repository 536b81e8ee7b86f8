"""An assistant answers a user whose tastes have changed."""

from ethogram.envs.memory.v0 import View

__all__ = ["View"]
