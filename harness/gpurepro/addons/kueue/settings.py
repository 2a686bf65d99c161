"""Settings of Kueue's for a scenario's `setup`, or for a remedy's `upgrade`."""

from collections.abc import Callable

from gpurepro.errors import NotApplicable
from gpurepro.model.builders import GPU, GPU_CLASS
from gpurepro.stack import Stack

OLD_DRA_GATE = "kueue.config.featureGates.DynamicResourceAllocation"
GPU_CLAIMS_COUNTED = {"kueue.config.resources.deviceClassMappings": [{"name": GPU, "deviceClassNames": [GPU_CLASS]}]}


def before_release(version: str) -> Callable[[Stack], bool | None]:
    """A value for a gate that is turned on until then, and is left out afterwards."""
    return lambda stack: stack.version("kueue").within(f"<{version}") or None


def unless_own_configuration(stack: Stack, section: str) -> None:
    """Makes a scenario not applicable where that section may not be the one that the release ships."""
    spec = stack.addons["kueue"]
    if spec.config_file or spec.manifests or (spec.helm and spec.helm.values) or section in spec.config:
        raise NotApplicable(f"the stack may set Kueue's {section} itself")
