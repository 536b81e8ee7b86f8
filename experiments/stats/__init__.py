"""Estimates with intervals, clustered by item."""
