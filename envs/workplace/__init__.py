"""Two colleagues, and a manager who hands out recognition."""
