"""The messages of Workloads' and queues' conditions and events, but for the assignment of flavors."""

from dataclasses import replace

from gpurepro.addons.kueue.messages import advice
from gpurepro.causes.fragments import Message, Weight
from gpurepro.causes.fragments import advice as kubernetes
from gpurepro.causes.fragments.grammar import KEY, NAME, Q

_NAMED = rf"{Q}(?P<name>{NAME}){Q}"
_NAMES = rf"\[?(?P<names>{NAME}(?:,{NAME}){{0,20}})"
_CANNOT_ADMIT = r"Can'?t admit new workloads"
_REFERENCE = replace(
    kubernetes.REFERENCE, ask="kubectl get workloadpriorityclasses.kueue.x-k8s.io,priorityclasses -o name"
)

GRAMMARS = (
    *(
        message
        for kind in ("LocalQueue", "ClusterQueue")
        for message in (
            Message(
                kind,
                rf"{kind} {_NAMED} (?:doesn'?t exist|not found(?! in)|is terminating or missing)",
                advice.MISSING,
                f"Its {kind} {{name}} does not exist.",
                kind,
            ),
            Message(
                kind,
                rf"(?:The {kind}|{kind} (?P<name>{NAME})|Stop\w*: {kind}) is stopped(?![ ,]+[a-z])",
                advice.STOPPED,
                f"Its {kind} {{name}} is stopped.",
                kind,
            ),
        )
    ),
    Message("ClusterQueueDoesNotExist", "ClusterQueueDoesNotExist", advice.MISSING, "Its ClusterQueue does not exist."),
    Message(
        "is inactive",
        rf"LocalQueue (?P<name>{NAME}) is inactive",
        advice.STOPPED,
        "Its LocalQueue {name} is stopped.",
        "LocalQueue",
    ),
    Message(
        "admit new workloads",
        rf"{_CANNOT_ADMIT}(?:: (?:is stopped|Stopped)|; clusterQueue is terminating)",
        advice.STOPPED,
        "Its ClusterQueue is stopped, or is being deleted.",
    ),
    Message(
        "references ",
        rf"references (?P<state>missing|inactive) (?P<kind>ResourceFlavor|AdmissionCheck)\(s\): {_NAMES}",
        advice.INACTIVE,
        "Its ClusterQueue admits nothing, since it names a {state} {kind}: {names}.",
    ),
    Message(
        "there is no Topology",
        rf"there is no Topology {_NAMED} for TAS flavor",
        advice.INACTIVE,
        "Its ClusterQueue admits nothing, since the Topology {name} does not exist.",
        "Topology",
    ),
    Message(
        "admit new workloads",
        rf"{_CANNOT_ADMIT}(?::(?! is stopped| Stopped)|; some )",
        advice.INACTIVE,
        "Its ClusterQueue admits nothing, since a flavor or admission check that it names cannot be used.",
    ),
    Message(
        "nactive",
        rf"ClusterQueue (?P<name>{NAME}) is inactive|ClusterQueueIsInactive",
        advice.INACTIVE,
        "Its ClusterQueue {name} is inactive.",
        "ClusterQueue",
        is_guess=True,
    ),
    Message(
        "match ClusterQueue selector",
        r"[wW]orkload namespace doesn'?t match ClusterQueue selector",
        advice.NAMESPACE,
        "Its ClusterQueue's namespaceSelector leaves out its namespace.",
    ),
    Message(
        "WorkloadPriorityClass",
        rf"WorkloadPriorityClass(?:\.kueue\.x-k8s\.io)? \"(?P<name>{NAME})\" not found",
        _REFERENCE,
        "It names the WorkloadPriorityClass {name}, which does not exist.",
        "WorkloadPriorityClass",
    ),
    Message(
        "imitRange",
        r"didn'?t satisfy LimitRange constraints|requests must not be (?:above|below) the limitRange",
        kubernetes.LIMITS,
        "Kueue will not admit it, since its requests are outside a LimitRange.",
    ),
    Message(
        "validation failed",
        r"resources? validation failed: ",
        kubernetes.REJECTED,
        "Kueue will not admit it, since a request is above its limit.",
    ),
    Message(
        "PodsReady condition",
        r"(?<!Finished )[wW]aiting for all admitted workloads to be in (?:the )?PodsReady condition",
        advice.ORDER,
        "Kueue admits nothing until the pods of the workloads that it has admitted are ready.",
    ),
    Message(
        "were prioritized",
        r"workloads in the cohort (?:that don'?t require borrowing )?were prioritized",
        advice.ORDER,
        "Other workloads of its cohort go first.",
    ),
    Message(
        "orkload",
        r"Workload no longer fits after processing another workload|Workload has overlapping preemption targets",
        advice.IN_USE,
        "Another workload took the quota that it would have had.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "AdmissionCheck",
        rf"(?:Deactivated|deactivated|Evicted) due to (?:AdmissionCheck|Admission check)"
        rf"|AdmissionCheck for {NAME} was Rejected",
        advice.CHECK,
        "An admission check rejected it, or sent it back to try again.",
    ),
    Message(
        "check",
        r"The workload has (?:failed admission checks|not all checks ready)|At least one admission check is false"
        r"|Admission check\(s\): [^;]{1,300} were rejected",
        advice.CHECK,
        "An admission check has not passed.",
    ),
    Message(
        "ing ",
        r"Retrying after (?:failure|booking expired): |Error creating ProvisioningRequest \""
        r"|Provisioning Request wasn'?t provisioned|Waiting for resources\. Currently there are not enough",
        advice.CHECK,
        "It waits for a provisioning request, which has got no nodes.",
    ),
    Message(
        "Checks: ",
        r"(?:Admission |admission)Checks: (?:- )?[lL]ast ?Transition.{0,1000}?"
        r" [sS]tate: (?P<state>Pending|Retry|Rejected)",
        advice.CHECK,
        "An admission check is {state}.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "re-queuing",
        r"exceeding the maximum number of re-queuing retries",
        replace(advice.EVICTED, fix="Once its pods can start, set the Workload's spec.active to true."),
        "Kueue deactivated it, since its pods were not ready in time on any of its attempts.",
    ),
    Message(
        "maximum execution time",
        r"exceeding the maximum execution time|The maximum execution time \(\d+s\) exceeded",
        advice.EVICTED,
        "Kueue deactivated it for running longer than its maximum execution time.",
    ),
    Message(
        "The workload is deactivated",
        r"The workload is deactivated(?! due to Admission)",
        advice.EVICTED,
        "Its Workload is deactivated.",
    ),
    Message(
        "Exceeded the PodsReady timeout",
        r"Exceeded the PodsReady timeout",
        replace(advice.EVICTED, fix="Mend what keeps its pods from starting, or raise waitForPodsReady.timeout."),
        "Kueue evicted it, since its pods were not ready in time.",
    ),
    Message(
        "Preempted",
        rf"Preempted to accommodate a|Preempted by another workload in the|Preempted by {NAME}/{NAME} in the",
        replace(advice.EVICTED, fix="Give it a higher priority, or keep it within its queue's nominal quota."),
        "Kueue preempted it for another workload.",
    ),
    Message(
        "fewer runnable pods",
        rf"(?<![\w./-])(?P<name>{KEY}){Q} group has fewer runnable pods than expected",
        replace(
            kubernetes.GANG,
            fix="Create the rest of the group's pods, or correct its pod-group-total-count.",
            unsettled="why the other pods were not made",
            ask="kubectl get pods,events {scope} -o yaml",
        ),
        "Its pod group {name} has fewer pods than it declares.",
    ),
)
