"""Kueue in a capture."""
