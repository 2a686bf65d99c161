"""What may be shown: Kubernetes' own fields, and each component's."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass

from gpurepro.addons.registry import components, hooks
from gpurepro.capturing.shown import Shown
from gpurepro.model.fields import mapping
from gpurepro.model.kinds import group_kind_of
from gpurepro.objects import Obj

_OWN_GROUP = re.compile(r"|apps|batch|autoscaling|policy|.*\.k8s\.io")
_KUBERNETES = Shown(
    fields="""
    apiVersion kind metadata spec name generateName namespace uid resourceVersion creationTimestamp deletionTimestamp
    finalizers template jobTemplate volumeClaimTemplates containers initContainers ephemeralContainers imagePullPolicy
    imagePullSecrets ports protocol targetPort type restartPolicy dnsPolicy nodeName hostname subdomain schedulerName
    serviceAccount serviceAccountName runtimeClassName priorityClassName preemptionPolicy volumes volumeMounts mountPath
    persistentVolumeClaim claimName configMap secret secretName emptyDir medium sizeLimit csi driver storageClassName
    accessModes volumeMode volumeName envFrom configMapRef secretRef serviceName podManagementPolicy completionMode
    podReplacementPolicy managedBy schedule concurrencyPolicy podGroups addressType podCIDR podCIDRs group scope
    versions webhooks clientConfig failurePolicy sideEffects admissionReviewVersions ephemeral volumeClaimTemplate
    provisioner volumeBindingMode reclaimPolicy persistentVolumeReclaimPolicy minAvailable maxUnavailable
    unhealthyPodEvictionPolicy handler scheduling scopes devices basic requests exactly firstAvailable deviceClassName
    allocationMode constraints matchAttribute distinctAttribute extendedResourceName
    """,
    sections="""
    ownerReferences selector nodeSelector namespaceSelector objectSelector podSelector affinity tolerations taints
    topologySpreadConstraints schedulingGates schedulingGroup schedulingPolicy podGroupTemplateRef workloadRef resources
    resourceClaims overhead capacity hard valueFrom strategy updateStrategy podFailurePolicy successPolicy
    scaleTargetRef endpoints names rules aggregationRule roleRef subjects service capabilities limits scopeSelector
    nodeAffinity claimRef allowedTopologies selectors attributes pool
    """,
    copied="opaque data",
    marks=(
        r"(batch\.kubernetes\.io/)?(controller-uid|job-name|job-completion-index)"
        r"|(controller-revision|pod-template)-hash|apps\.kubernetes\.io/pod-index"
        r"|app\.kubernetes\.io/(name|component|version|part-of|managed-by)|helm\.sh/(chart|resource-policy)"
        r"|meta\.helm\.sh/release-name(space)?|deployment\.kubernetes\.io/(revision|(desired|max)-replicas)"
        r"|kubernetes\.io/(hostname|os|arch|metadata\.name|service-name)|topology\.kubernetes\.io/(zone|region)"
        r"|node\.kubernetes\.io/instance-type|nvidia\.com/gpu\.(product|count|memory|present)"
        r"|pod-security\.kubernetes\.io/(enforce|audit|warn)(-version)?"
        r"|gpurepro\.io/(pool|real-node|captured-(state|nodes|late)|finish|stands-in-for)"
    ),
    settings=(
        r"apiVersion|kind|namespace|(full)?nameOverride|image\.(tag|pullPolicy)|env\.name|featureGates\.name"
        r"|webhookServiceName|(nodeSelector|affinity|tolerations|matchLabels|matchExpressions)\..*"
        r"|resources\.(requests|limits)\..*"
    ),
)


@dataclass(frozen=True)
class Lists:
    fields: frozenset[str]
    sections: frozenset[str]
    copied: frozenset[str]
    marks: re.Pattern[str]
    settings: re.Pattern[str]
    configuration_keys: frozenset[str]
    label_fields: frozenset[str]
    """Those that select by a mapping of labels."""
    key_fields: frozenset[str]
    """Those that name a label's key."""
    kinds: frozenset[tuple[str, str]]
    """Of the components that say what may be shown."""
    specs: Mapping[tuple[str, str], Obj]
    """For their workloads, the fields that a spec has. Another may hold anything, whatever it is called."""

    def knows(self, obj: Obj) -> bool:
        """Whether its fields mean what the lists take them to."""
        group, kind = group_kind_of(obj)
        # Groups such as gateway.networking.k8s.io are defined by CRDs, and reuse the names of these fields.
        return (group, kind) in self.kinds or (bool(_OWN_GROUP.fullmatch(group)) and "networking" not in group)


@functools.cache
def lists() -> Lists:
    given = {name: each for name, each in hooks("capture").items() if getattr(each, "shown", None)}
    shown: list[Shown] = [_KUBERNETES, *(each.shown for each in given.values())]
    return Lists(
        fields=frozenset(word for each in shown for word in each.fields.split()),
        sections=frozenset(word for each in shown for word in each.sections.split()),
        copied=frozenset(word for each in shown for word in each.copied.split()),
        marks=re.compile("|".join(each.marks for each in shown if each.marks)),
        settings=re.compile(rf"(.*\.)?({'|'.join(each.settings for each in shown if each.settings)})"),
        configuration_keys=frozenset(each.configuration_key for each in shown if each.configuration_key),
        label_fields=frozenset(("selector", "matchLabels", "nodeSelector")).union(
            *(x.label_fields for x in given.values())
        ),
        key_fields=frozenset(("topologyKey",)).union(*(each.key_fields for each in given.values())),
        specs={
            kind.group_kind: mapping(rule, "spec") for each in given.values() for kind, rule in each.workloads.items()
        },
        kinds=frozenset(kind.group_kind for name in given for kind in components()[name].all_kinds),
    )
