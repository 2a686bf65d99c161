"""The sums of node fit."""
