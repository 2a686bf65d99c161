"""Scenarios as pytest items: planned, scheduled and recorded."""
