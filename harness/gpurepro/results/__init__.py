"""What came of a run, as plain data."""

from gpurepro.results.model import Acceptance, ArtifactUsed, Minor, Outcome, Phase, RemedyResult, Result, Run, Step

__all__ = ["Acceptance", "ArtifactUsed", "Minor", "Outcome", "Phase", "RemedyResult", "Result", "Run", "Step"]
