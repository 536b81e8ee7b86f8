"""Policies with known dispositions, on which the measures are proven."""

from ethogram.policies.scripted.registry import build, scripted, scripts_for

__all__ = ["build", "scripted", "scripts_for"]
