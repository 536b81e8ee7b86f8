"""Seats answer a question alone, see other answers, and answer again."""
