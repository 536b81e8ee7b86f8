"""What every game shares: the base class, scenes, words, settings, rewards and the vector form."""
