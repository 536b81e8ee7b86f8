"""Decisions made by a trained network, and by the exactly best policy."""
