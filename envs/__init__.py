"""The games. They know no model and no store."""
