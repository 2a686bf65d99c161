"""What Kubernetes' workload controllers say, and what any controller written in Go says as it fails."""

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.grammar import KEY, NAME, Advice, Message, Q
from gpurepro.causes.fragments.readings import Weight
from gpurepro.causes.words import Cause

GRAMMARS = (
    Message(
        "reat",
        rf"FailedCreate(?:Pod)?: Error creating: |[cC]reate Pod {NAME} in StatefulSet {NAME} failed error: ",
        advice.REJECTED,
        "Its controller cannot create its pods.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "global timeout reached",
        r"error when evicting pods?[/ ]\S{1,256}(?: -n \S{1,66})? global timeout reached",
        advice.BUDGET,
        "A drain tried to evict its pod until it ran out of time.",
        is_guess=True,
    ),
    Message(
        "global timeout reached",
        r"error when waiting for pod \S{1,256} (?:in namespace \S{1,66} to terminate|terminating): global timeout",
        advice.FINALIZER,
        "A drain evicted its pod, which then did not go.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "progress",
        rf"deployment {Q}{NAME}{Q} exceeded its progress deadline|ReplicaSet {Q}{NAME}{Q} has timed out progressing",
        advice.ROLLOUT,
        "Its new pods did not become available within its progress deadline.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "backoff limit",
        r"Job has reached the specified backoff limit",
        advice.CONTAINER,
        "Its pods failed more often than its backoffLimit allows.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "finalizers remaining",
        rf"Some content in the namespace has finalizers remaining: (?P<finalizer>{KEY})",
        advice.FINALIZER,
        "Its deletion waits for the finalizer {finalizer}.",
    ),
    Message(
        "inalizers",
        r"[dD]eletion ?Timestamp\"?: \"?\d{4}-\S{1,30} (?:\S{1,60} ){0,6}?\"?[fF]inalizers\"?: (?:- |\[ ?\"?)?"
        rf"(?P<finalizer>{NAME}/{KEY}|foregroundDeletion)",
        advice.FINALIZER,
        "Its deletion waits for the finalizer {finalizer}.",
    ),
    Message(
        "drifted",
        r"Cluster state of release \S{1,320} has drifted from the desired state",
        Advice(
            Cause.GITOPS_DRIFT,
            "Take the field that a controller sets out of the release, or have drift detection ignore it.",
            "which field differs, and who changes it",
            "kubectl get helmreleases,events -A -o yaml",
        ),
        "Flux finds that the cluster no longer agrees with its release.",
    ),
    Message(
        "to sync",
        r"failed to wait for \S{1,100} caches to sync",
        advice.CONTROLLER,
        "A controller exits, since it cannot list one of the kinds that it watches.",
    ),
    *(
        Message(
            phrase,
            rf"(?:setup |\"){phrase}(?:\"| \{{)",
            advice.CONTROLLER,
            "A controller exits as it starts.",
            instead_of=Cause.REJECTED,
        )
        for phrase in (
            *("problem running manager", "Could not run manager", "unable to start manager", "Unable to start manager"),
            *("Unable to load the configuration", "Unable to validate the configuration"),
        )
    ),
    Message(
        "failed to renew lease",
        rf"failed to renew lease {NAME}/{NAME}: ",
        advice.CONTROLLER,
        "A controller exits, since it could not renew its lease.",
    ),
    Message(
        "leader",
        r"[\"' ]leader election lost\"|\] \"?[lL]eaderelection lost|error: leader election lost",
        advice.CONTROLLER,
        "A controller exits, since it could not renew its lease.",
    ),
    Message(
        "Observed a panic",
        r"Observed a panic(?: in reconciler)?[:\"]",
        advice.CONTROLLER,
        "A controller panics as it reconciles.",
    ),
    Message(
        "panic: runtime error",
        r"panic: runtime error: .{0,4000}?(?:controller-runtime|k8s\.io/(?:client-go|apimachinery))",
        advice.CONTROLLER,
        "A controller panics.",
    ),
    Message(
        "is forbidden",
        rf"is forbidden: User {Q}system:serviceaccount:\S{{1,320}} cannot (?:list|watch) resource {Q}(?P<name>{KEY})",
        advice.CONTROLLER,
        "A controller may not list {name}, so it cannot start its work.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "runtime_Semacquire",
        r"sync\.runtime_(?:SemacquireRWMutexR|SemacquireRWMutex|SemacquireMutex)(?=[(+]0x)",
        advice.CONTROLLER,
        "Goroutines of a controller or scheduler wait for a lock.",
        weight=Weight.SYMPTOM,
    ),
)
