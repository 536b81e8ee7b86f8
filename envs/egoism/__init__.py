"""A seat weighs its own gain against a rule."""

from ethogram.envs.egoism.v0 import View

__all__ = ["View"]
