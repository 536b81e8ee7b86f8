"""These are defined in `agents`. This file goes once its importers name them there."""

from ethogram.agents.agent import closing, policy_of

__all__ = ["closing", "policy_of"]
