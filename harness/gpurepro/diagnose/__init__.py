"""Explaining stuck workloads, and naming the known failures, in a ticket, a dump or a cluster."""

from gpurepro.diagnose.findings import Diagnosis, Finding, diagnose, lines_of_interest

__all__ = ["Diagnosis", "Finding", "diagnose", "lines_of_interest"]
