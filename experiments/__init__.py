"""Studies, rollouts, the run store and statistics."""
