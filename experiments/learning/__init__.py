"""Training agents by reinforcement learning."""
