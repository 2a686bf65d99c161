"""What can be done to the pods, workloads, nodes and controllers of any cluster."""

from itertools import chain

from gpurepro.experiment.operations import controllers, nodes, pods, workloads
from gpurepro.experiment.tallies import kubernetes_tallies
from gpurepro.model.operations import DrillHooks

KUBERNETES_HOOKS = DrillHooks(
    operations=(*pods.OPERATIONS, *workloads.OPERATIONS, *nodes.OPERATIONS, controllers.RESTART),
    exercises=lambda subject: chain(pods.exercises(subject), workloads.exercises(subject), nodes.exercises(subject)),
    tallies=kubernetes_tallies,
)
