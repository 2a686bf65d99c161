"""What a dump does not show, and the commands that would."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpurepro.addons.kueue.signs.objects import KUEUE
from gpurepro.addons.lws.signs.objects import LWS
from gpurepro.scenario.declaration import Scenario
from gpurepro.signs import Case
from gpurepro.stack import KUBERNETES


@dataclass(frozen=True)
class Gap:
    what: str
    ask: str
    """A fixed command: nothing from the dump is in it."""


_IMAGES = "kubectl get deployments,statefulsets -A -o wide"
_MENTIONED_AS = {"kueue": KUEUE, "lws": LWS, "yunikorn": "yunikorn", "argocd": "argo ?cd", "codeflare": "codeflare"}
_VERSION_COMMANDS = {KUBERNETES: "kubectl version", "codeflare": "pip show codeflare-sdk"}
# For each component: a kind that its signs read, and what is lost without it.
_KINDS = {
    KUBERNETES: {
        "Pod": Gap("the pods' and Jobs' state", "kubectl get pods,jobs -A -o yaml"),
        "Node": Gap("the nodes' GPUs and taints", "kubectl get nodes -o yaml"),
    },
    "kueue": {
        "Workload": Gap("why Kueue holds each Workload", "kubectl get workloads.kueue.x-k8s.io -A -o yaml"),
        "ClusterQueue": Gap(
            "Kueue's quotas and flavors", "kubectl get clusterqueues,localqueues,resourceflavors -A -o yaml"
        ),
        "ConfigMap": Gap(
            "Kueue's settings", "kubectl get configmaps -A --field-selector metadata.name=kueue-manager-config -o yaml"
        ),
    },
    "lws": {
        "LeaderWorkerSet": Gap("the LeaderWorkerSets' state", "kubectl get leaderworkersets,statefulsets -A -o yaml")
    },
    "argocd": {"Application": Gap("Argo CD's syncs", "kubectl get applications.argoproj.io -A -o yaml")},
}
_EVENTS = Gap("recent events", "kubectl get events -A -o yaml")
_GOROUTINES = Gap(
    "whether YuniKorn's goroutines move: three dumps, 10 s apart, before any restart or state dump",
    "kubectl get --raw '/api/v1/namespaces/yunikorn/pods/SCHEDULER-POD:9080/proxy/debug/pprof/goroutine?debug=2'",
)
_CCE_ADDON = Gap("the GPU add-on's version, for Huawei's table", "kubectl -n kube-system get daemonsets -o wide")


def gaps_in(case: Case, found: Sequence[type[Scenario]]) -> tuple[Gap, ...]:
    """Only for the components that the dump or a finding involves."""
    dump = case.dump
    involved = {name for scenario in found for name in scenario.addon_names()} | dump.versions.keys()
    components = [
        KUBERNETES,
        *(name for name, words in _MENTIONED_AS.items() if name in involved or case.mentions(words)),
    ]
    gaps = [
        Gap(f"the version of {name}", _VERSION_COMMANDS.get(name, _IMAGES))
        for name in components
        if name not in dump.versions
    ]
    gaps += [gap for name in components for kind, gap in _KINDS.get(name, {}).items() if not case.surveys(kind)]
    if not (dump.events and case.is_survey) and "Event" not in dump.listed:
        gaps.append(_EVENTS)
    if "yunikorn" in components and len(dump.goroutine_dumps) < 2:
        gaps.append(_GOROUTINES)
    if "cce" in dump.versions and "cce-gpu-addon" not in dump.versions:
        gaps.append(_CCE_ADDON)
    return tuple(gaps)
