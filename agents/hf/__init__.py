"""The embedded model, on transformers. Needs the `local` extra."""
