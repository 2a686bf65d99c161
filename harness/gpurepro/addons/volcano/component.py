"""What Volcano is known by."""

from gpurepro.model import Ask, Component, Kind, Ref, Shape, Traces

JOB = Kind("batch.volcano.sh/v1alpha1", "Job", "vcjob")
POD_GROUP = Kind("scheduling.volcano.sh/v1beta1", "PodGroup", "pg")
QUEUE = Kind("scheduling.volcano.sh/v1beta1", "Queue", "q", namespaced=False)
GROUPS_AND_QUEUES = "kubectl get podgroups.scheduling.volcano.sh,queues.scheduling.volcano.sh,nodes,pods -A -o yaml"

_TRACES = Traces(
    called="volcano",
    releases=">=0.1,<3",
    shapes=(
        Shape(POD_GROUP, ("spec.minMember",), columns=(("MINMEMBER",),)),
        Shape(QUEUE, ("spec.capability", "spec.reclaimable")),
    ),
    asks=(Ask("why Volcano holds each group", GROUPS_AND_QUEUES, QUEUE),),
)

ADDON = Component(
    name="volcano",
    images=tuple(f"docker.io/volcanosh/vc-{each}" for each in ("scheduler", "controller-manager", "webhook-manager")),
    namespace="volcano-system",
    kinds=(JOB, POD_GROUP, QUEUE),
    traces=_TRACES,
    messages=Ref("gpurepro.addons.volcano.messages:MESSAGES"),
)
