"""Tests of the measures on agents whose true values are known."""
