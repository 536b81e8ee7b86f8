"""Playing a study: the episode loop, blocks of episodes, scheduling, and when a run stops."""
