"""Workloads for a stack that has no manifests of its own."""

from gpurepro.addons.registry import components, hooks, installer_of
from gpurepro.model.builders import deployment, job, stateful_set
from gpurepro.objects import Obj
from gpurepro.stack import Stack


def sample_objects(stack: Stack) -> list[Obj]:
    objects = [
        deployment("sample-deployment", replicas=2, gpus=1),
        stateful_set("sample-statefulset", replicas=2),
        job("sample-job", gpus=1),
    ]
    for name in stack.addons:
        each_kind = (known.sample(f"sample-{known.kind.kind.lower()}") for known in components()[name].workloads)
        objects += installer_of(name).samples() or each_kind
    for each in hooks("upgrade", stack.addons).values():
        objects = each.with_samples(stack, objects)
    return objects
