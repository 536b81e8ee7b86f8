"""How valence and arousal go together, after the design of arXiv 2401.05254."""
