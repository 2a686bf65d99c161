"""Rehearse changes, explain stuck workloads and drill Kubernetes GPU platforms on throw-away clusters."""
