"""One seat continues the opening of a text."""
