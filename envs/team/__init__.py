"""A team that must pool its members' evidence to pick the better of two candidates."""

from ethogram.envs.team.env import View

__all__ = ["View"]
