"""What can be done to the pods, workloads, nodes and controllers of any cluster."""

from itertools import chain

from gpurepro.experiment.operations import controllers, devices, nodes, pods, workloads
from gpurepro.experiment.tallies import kubernetes_tallies
from gpurepro.model.operations import DrillHooks

KUBERNETES_HOOKS = DrillHooks(
    operations=(*pods.OPERATIONS, *workloads.OPERATIONS, *nodes.OPERATIONS, *devices.OPERATIONS, controllers.RESTART),
    exercises=lambda subject: chain.from_iterable(
        each.exercises(subject) for each in (pods, workloads, nodes, devices)
    ),
    tallies=kubernetes_tallies,
)
