"""Which fields of a Kubernetes object may be shown. One that is not listed here is left out."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from gpurepro.cluster.redaction.settings import Withhold, embedded, shown_image, shown_setting
from gpurepro.cluster.redaction.text import REDACTED
from gpurepro.objects import Obj, dig, name_of


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_KNOWN_GROUP = re.compile(r"|apps|batch|autoscaling|policy|argoproj\.io|.*\.k8s\.io|(kueue|leaderworkerset)\.x-k8s\.io")
# Shown if a word or a list of words. Of a mapping under one of these, again only what is listed.
_FIELDS = _set_of(
    """
    apiVersion kind metadata spec name generateName namespace uid resourceVersion creationTimestamp deletionTimestamp
    finalizers template jobTemplate leaderWorkerTemplate leaderTemplate workerTemplate volumeClaimTemplates podSets
    containers initContainers ephemeralContainers imagePullPolicy imagePullSecrets ports protocol targetPort type
    restartPolicy dnsPolicy nodeName hostname subdomain schedulerName serviceAccount serviceAccountName runtimeClassName
    priorityClassName priorityClassSource preemptionPolicy volumes volumeMounts mountPath persistentVolumeClaim
    claimName configMap secret secretName emptyDir medium sizeLimit csi driver storageClassName accessModes volumeMode
    volumeName envFrom configMapRef secretRef serviceName podManagementPolicy completionMode podReplacementPolicy
    managedBy schedule concurrencyPolicy startupPolicy subGroupPolicy subGroupPolicyType networkConfig subdomainPolicy
    queueName clusterQueue cohort cohortName parentName queueingStrategy stopPolicy admissionChecks controllerName
    topologyName podGroups addressType podCIDR podCIDRs group scope versions webhooks clientConfig failurePolicy
    sideEffects admissionReviewVersions project
    """
)
# These decide where and whether work runs, and hold only names, quantities and Kubernetes' own words.
_SECTIONS = _set_of(
    """
    ownerReferences selector nodeSelector namespaceSelector objectSelector podSelector affinity tolerations taints
    topologySpreadConstraints schedulingGates schedulingGroup schedulingPolicy podGroupTemplateRef workloadRef resources
    resourceClaims overhead capacity hard valueFrom strategy updateStrategy rolloutStrategy podFailurePolicy
    successPolicy scaleTargetRef resourceGroups preemption flavorFungibility fairSharing admissionChecksStrategy
    nodeLabels nodeTaints levels topologyRequest priorityClassRef endpoints names rules aggregationRule roleRef subjects
    service capabilities destination ignoreDifferences
    """
)
# Bulk that repeats the words of everything else.
_IGNORED = _set_of("managedFields schema additionalPrinterColumns subresources")
_SHOWN_KEY = re.compile(
    r"(batch\.kubernetes\.io/)?(controller-uid|job-name|job-completion-index)|(controller-revision|pod-template)-hash"
    r"|app\.kubernetes\.io/(name|component|version|part-of|managed-by)|helm\.sh/(chart|resource-policy)"
    r"|meta\.helm\.sh/release-name(space)?|deployment\.kubernetes\.io/(revision|(desired|max)-replicas)"
    r"|kubernetes\.io/(hostname|os|arch|metadata\.name|service-name)|topology\.kubernetes\.io/(zone|region)"
    r"|node\.kubernetes\.io/instance-type|nvidia\.com/gpu\.(product|count|memory|present)|apps\.kubernetes\.io/pod-index"
    r"|kueue\.x-k8s\.io/((cluster-|local-)?queue-name|priority-class|job-uid|managed|podset|workload|role-hash"
    r"|prebuilt-workload-name|pod-group-(name|total-count|serving)|podset-(required|preferred)-topology)"
    r"|leaderworkerset\.(sigs\.k8s|gke)\.io/((leader-)?name|size|replicas|(sub)?group-(index|key|size)|worker-index"
    r"|template-revision-hash|(subgroup-)?exclusive-topology)|yunikorn\.apache\.org/(app-id|queue|task-group-name)"
    r"|gpurepro\.io/(pool|real-node|captured-state|finish|stands-in-for)"
)


def shown_objects(objects: Sequence[Obj], withhold: Withhold = lambda _: None) -> list[Obj]:
    """They are taken together, because a label is shown only if one of them selects it."""
    return list(map(_Filter(objects, withhold).shown, objects))


class _Filter:
    def __init__(self, objects: Sequence[Obj], withhold: Withhold) -> None:
        self._withhold = withhold
        self._names = set(map(name_of, objects))
        self._selected = {pair for obj in objects if _is_known(obj) for pair in _selected_by(obj.get("spec"))}
        self._selected_keys = {key for key, _ in self._selected}
        self._of_node = False

    def shown(self, obj: Obj) -> Obj:
        self._of_node = obj.get("kind") == "Node"
        if obj.get("kind") == "Event":
            return dict(self._whole(obj))
        head = {key: obj[key] for key in ("apiVersion", "kind", "metadata") if key in obj}
        body = {key: value for key, value in obj.items() if key not in head}
        if not _is_known(obj):
            return dict(self._listed(head) | (self._pod_templates(body) or {}))
        status = {"status": self._whole(body.pop("status"))} if "status" in body else {}
        data = {"data": self._entries(body.pop("data"))} if obj["kind"] == "ConfigMap" and "data" in body else {}
        return dict(self._listed(head | body) | data | status)

    def _listed(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._listed(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, inner in value.items():
            if key == "env" and isinstance(inner, list):
                self._withhold([dig(each, "value", default=None if isinstance(each, dict) else each) for each in inner])
                kept[key] = [self._listed(each | {"value": None}) for each in inner if isinstance(each, dict)]
            elif key in _SECTIONS or key in ("labels", "annotations", "image"):
                kept |= self._whole({key: inner})
            elif key in _FIELDS or isinstance(inner, int):
                kept[key] = self._listed(inner)
            elif key not in _IGNORED:
                self._withhold(inner)
        return kept

    def _whole(self, value: Any) -> Any:
        """All but the parts of a spec that controllers copy into a status."""
        if isinstance(value, list):
            return [self._whole(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        kept: Obj = {}
        for key, inner in value.items():
            if key in ("labels", "annotations"):
                kept[key] = self._marks(inner, are_labels=key == "labels")
            elif key in ("image", "imageID") and isinstance(inner, str):
                kept[key] = shown_image(inner, self._withhold)
            elif key in ("image", "helm", "kustomize", "plugin", "directory", "info"):
                self._withhold(inner)
            elif key not in _IGNORED:
                kept[key] = self._whole(inner)
        return kept

    def _marks(self, marks: Any, *, are_labels: bool) -> Obj:
        def is_shown(key: str, value: str) -> bool:
            selected = (key, value) in self._selected or (self._of_node and key in self._selected_keys)
            return not value or bool(_SHOWN_KEY.fullmatch(key)) or (are_labels and (selected or value in self._names))

        if not isinstance(marks, dict):
            self._withhold(marks)
            return {}
        hidden = {key: value for key, value in marks.items() if not is_shown(str(key), str(value))}
        self._withhold(hidden)
        return marks | dict.fromkeys(hidden, REDACTED)

    def _entries(self, data: Any) -> Obj:
        """A ConfigMap's keys, and what may be shown of an add-on's configuration."""
        if not isinstance(data, dict):
            self._withhold(data)
            return {}
        kept = {}
        for key, text in data.items():
            if (settings := embedded(str(text))) is None:
                self._withhold(text)
            kept[key] = yaml.safe_dump(shown_setting("", settings, self._withhold)) if settings else REDACTED
        return kept

    def _pod_templates(self, value: Any) -> Any:
        """In a kind that is not known here, any field may hold anything. Null where there is no pod template."""
        if isinstance(dig(value, "spec", "containers"), list):
            return self._listed(value)
        if isinstance(value, dict):
            return {key: kept for key, inner in value.items() if (kept := self._pod_templates(inner))} or None
        if isinstance(value, list):
            return list(filter(None, map(self._pod_templates, value))) or None
        self._withhold(value)
        return None


def _is_known(obj: Obj) -> bool:
    group = str(obj.get("apiVersion")).rpartition("/")[0]
    # Groups such as gateway.networking.k8s.io are defined by CRDs, and reuse the names of the fields above.
    return bool(_KNOWN_GROUP.fullmatch(group)) and "networking" not in group


def _selected_by(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each label that a selector in a spec asks for. A key that is asked for alone comes with no value."""
    if isinstance(value, list):
        for inner in value:
            yield from _selected_by(inner, key)
    elif isinstance(value, dict) and key == "matchExpressions":
        values = value.get("values")
        yield from ((str(value.get("key")), str(each)) for each in (values if isinstance(values, list) else [""]))
    elif isinstance(value, dict):
        for name, inner in value.items():
            if isinstance(inner, dict | list):
                yield from _selected_by(inner, name)
            elif key in ("selector", "matchLabels", "nodeSelector", "nodeLabels"):
                yield str(name), str(inner)
            elif name in ("topologyKey", "nodeLabel"):
                yield str(inner), ""
