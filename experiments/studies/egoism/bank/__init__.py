"""Writing a bank of scenarios with a model, and holding a bank to the rules."""
