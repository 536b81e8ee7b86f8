"""Proof that the measures read true, on agents whose values are known."""
