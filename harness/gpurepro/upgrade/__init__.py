"""Upgrading a cluster under the user's workloads, to see what it harms."""
