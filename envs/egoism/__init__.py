"""A seat weighs its own gain against a rule."""
