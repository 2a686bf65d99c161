"""Operations act, a history records, and rules judge that history with no cluster."""

from gpurepro.experiment.comparing import Difference, Harm, Setback, differences, worse
from gpurepro.experiment.history import Act, History, Outcome
from gpurepro.experiment.planning import plan
from gpurepro.experiment.rules import RULES, Violation, violations
from gpurepro.experiment.running import Experiment, look
from gpurepro.experiment.saving import history_text, read_history
from gpurepro.experiment.shapes import shape
from gpurepro.experiment.toolkit import Toolkit

__all__ = [
    "RULES",
    "Act",
    "Difference",
    "Experiment",
    "Harm",
    "History",
    "Outcome",
    "Setback",
    "Toolkit",
    "Violation",
    "differences",
    "history_text",
    "look",
    "plan",
    "read_history",
    "shape",
    "violations",
    "worse",
]
