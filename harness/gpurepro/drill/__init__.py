"""`gpurepro drill`, and the names that the scenarios which it writes import."""

from gpurepro.drill.scenario import Broken, DrillScenario, Unlike, component
from gpurepro.model.operations import Step

__all__ = ["Broken", "DrillScenario", "Step", "Unlike", "component"]
