"""Which kind an object or a table is, where it does not say: by Kubernetes' own marks, and by each component's."""

import re

from gpurepro.dump.versions_in_text import VersionPatterns
from gpurepro.model import KnownKinds, Shape
from gpurepro.model import kinds as k
from gpurepro.objects import Obj, dig

# The first that fits. A component's shapes come between these two lists.
_UNMISTAKABLE = (
    Shape(k.EVENT, ("involvedObject", "regarding")),
    Shape(
        k.POD,
        ("spec.containers", "status.containerStatuses", "status.qosClass"),
        ("PodScheduled",),
        (("STATUS", "RESTARTS"),),
    ),
    Shape(k.NODE, ("status.nodeInfo", "status.allocatable"), ("MemoryPressure",), (("ROLES", "VERSION"),)),
)
_USUAL = (
    Shape(k.CRD, ("spec.names",)),
    Shape(k.CRON_JOB, ("spec.jobTemplate",)),
    Shape(k.STATEFUL_SET, ("spec.podManagementPolicy", "spec.serviceName")),
    Shape(k.DEPLOYMENT, ("spec.progressDeadlineSeconds", "spec.strategy")),
    Shape(k.DAEMON_SET, ("status.desiredNumberScheduled",)),
    Shape(k.JOB, ("spec.backoffLimit", "spec.completions", "spec.parallelism"), columns=(("COMPLETIONS", "DURATION"),)),
    Shape(k.SERVICE, ("spec.clusterIP",)),
    Shape(k.ENDPOINT_SLICE, ("addressType",), columns=(("ADDRESSTYPE",),)),
    Shape(k.ENDPOINTS, ("subsets",), columns=(("ENDPOINTS", "AGE"),)),
    Shape(k.DISRUPTION_BUDGET, ("status.disruptionsAllowed",), columns=(("ALLOWED DISRUPTIONS",),)),
    Shape(k.CLAIM, columns=(("VOLUME", "ACCESS MODES"),)),
    Shape(k.Kind("", "HelmRelease"), columns=(("CHART", "REVISION"),)),
)
_LISTS = ("conditions", "ownerReferences", "containers", "initContainers", "tolerations")
_TITLES = (
    *("NOMINATED NODE", "READINESS GATES", "APP VERSION", "CREATED AT", "LAST SCHEDULE", "NODE SELECTOR"),
    *("LAST RESTART", "CONTROLLED BY", "MIN AVAILABLE", "MAX UNAVAILABLE", "ALLOWED DISRUPTIONS", "ACCESS MODES"),
)


class Vocabulary:
    def __init__(self, kinds: KnownKinds) -> None:
        traces = [each.traces for each in kinds.components]
        self.kinds = kinds
        self.versions = VersionPatterns(kinds.components)
        self.shapes = (*_UNMISTAKABLE, *(shape for each in traces for shape in each.shapes), *_USUAL)
        self.lists = frozenset(_LISTS).union(*(each.lists for each in traces))
        titles = (*_TITLES, *(title for each in traces for title in each.titles))
        self.title = re.compile("|".join((*map(re.escape, titles), r"\S+")))
        self._fields = [(each.kind.kind, *field.rpartition(".")[::2]) for each in self.shapes for field in each.fields]
        self._by_word = {
            word: kind.kind for kind in kinds.kinds for word in (kind.kind.lower(), kind.plural, kind.short) if word
        }

    def kind_named(self, word: str) -> str:
        """`StatefulSet` for `sts` or `statefulset.apps`. Empty if it is not known."""
        return self._by_word.get(word.lower().partition(".")[0], "")

    def kind_by_columns(self, header: tuple[str, ...]) -> str:
        titles = set(header)
        return next((each.kind.kind for each in self.shapes if any(map(titles.issuperset, each.columns))), "")

    def kind_by_shape(self, obj: Obj) -> str:
        for kind, part, key in self._fields:
            fields = obj.get(part) if part else obj
            if isinstance(fields, dict) and key in fields:
                return kind
        if "data" in obj and "metadata" in obj:
            return "Secret" if "type" in obj else "ConfigMap"
        if dig(obj, "spec", "template") and dig(obj, "metadata", "ownerReferences", 0, "kind") == "Deployment":
            return "ReplicaSet"
        conditions = dig(obj, "status", "conditions")
        types = [dig(each, "type") for each in conditions] if isinstance(conditions, list) else []
        return next((each.kind.kind for each in self.shapes if any(name in types for name in each.conditions)), "")

    def built_in_version(self, kind: str) -> str:
        """Empty for a kind whose version may differ between clusters."""
        known = self.kinds.named(kind)
        return known.api_version if known and "." not in known.group else ""
