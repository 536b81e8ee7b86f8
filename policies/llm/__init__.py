"""Decisions made by a language model: prompt, readout and the reading of replies."""
