"""A seat weighs its own gain against a rule."""

from ethogram.envs.egoism.env import View

__all__ = ["View"]
