"""A user's own agent as a model: a graph, a chain or a function."""
