"""Seats talk, propose and vote, round after round."""
