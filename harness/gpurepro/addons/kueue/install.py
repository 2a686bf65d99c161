"""Where Kueue comes from, how it is known to work, and its configuration across releases."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from gpurepro.addons.kueue import certificate, provisioning
from gpurepro.addons.kueue.builders import cluster_queue, flavor, kind_of, local_queue
from gpurepro.addons.kueue.component import ADDON
from gpurepro.addons.kueue.integrations import managed_under
from gpurepro.errors import NotApplicable
from gpurepro.install.base import Canary, ClusterAccess
from gpurepro.install.controller import Controller
from gpurepro.install.gates import feature_gates
from gpurepro.install.layout import Layout
from gpurepro.install.project import Project
from gpurepro.kube.status import condition_state, is_running, restarts
from gpurepro.kube.timers import Timer, deadline, seconds_of
from gpurepro.kube.waiting import Observation, absent, seen
from gpurepro.model.builders import pod_template
from gpurepro.model.kinds import Kind
from gpurepro.objects import Obj, condition, describe, dig, is_true, name_of, namespace_of, uid_of
from gpurepro.stack import Stack
from gpurepro.text import read_text


class Kueue(Controller):
    kubernetes: ClassVar = {">=0": ">=1.29"}
    guards_workloads = True
    project = Project(
        github="kubernetes-sigs/kueue",
        module="sigs.k8s.io/kueue",
        main="cmd/kueue",
        version_variable="pkg/version.GitVersion",
        manifests_asset="manifests.yaml",
        chart="charts/kueue",
        chart_assets={  # renamed in 0.12.3, and on the older branch in 0.11.7
            ">=0.4.1,<0.11.7": "kueue-chart-v{version}.tgz",
            ">=0.11.7,<0.12": "kueue-{version}.tgz",
            ">=0.12,<0.12.3": "kueue-chart-v{version}.tgz",
            ">=0.12.3": "kueue-{version}.tgz",
        },
        chart_tag="controllerManager.manager.image.tag",
    )
    layout = Layout(deployment="kueue-controller-manager")
    own_settings = frozenset({"autoscaler"})

    def definitions(self, cluster: ClusterAccess) -> list[Obj]:
        stand_ins = [provisioning.REQUESTS] if cluster.stack.addons[self.name].autoscaler else []
        return [*super().definitions(cluster), *stand_ins]

    def modelled(self, cluster: ClusterAccess) -> list[str]:
        return [provisioning.GRANTING_AUTOSCALER] if provisioning.is_stood_in_for(cluster.api) else []

    def canary(self, cluster: ClusterAccess, name: str) -> Canary:
        """A Workload's admission takes the webhook, the controllers and a scheduling cycle."""
        namespace, amount = namespace_of(self.deployment(cluster)), {"gpurepro.io/canary": 1}
        pod_sets = [{"name": "main", "count": 1, "template": {"spec": pod_template(name, resources=amount)["spec"]}}]
        workload = kind_of(cluster, "Workload").new(name, namespace, spec={"queueName": name, "podSets": pod_sets})
        queues = [
            flavor(cluster, name),
            cluster_queue(cluster, name, gpus=0, quota=amount, flavors=[name]),
            local_queue(cluster, name, cluster_queue=name, namespace=namespace),
        ]

        def admitted() -> Observation:
            current = cluster.api.current(workload) or workload
            return Observation(is_true(current, "QuotaReserved"), condition_state(current, "QuotaReserved"))

        return Canary([*queues, workload], admitted)

    def batch_seconds(self, cluster: ClusterAccess) -> float:
        gates = feature_gates(cluster.stack.addons[self.name], cluster.artifacts)
        return 10 if gates.get("SchedulerLongRequeueInterval") else 0

    def timers(self, objects: Sequence[Obj]) -> Iterator[Timer]:
        for workload in filter(_is_workload, objects):
            if due := dig(workload, "status", "requeueState", "requeueAt"):
                yield Timer(f"{describe(workload)} is queued again", seconds_of(due), uid_of(workload), delays=True)
            limit = dig(workload, "spec", "maximumExecutionTimeSeconds")
            if limit and is_true(workload, "Admitted") and not is_true(workload, "Finished"):
                left = max(1, limit - dig(workload, "status", "accumulatedPastExecutionTimeSeconds", default=0))
                yield from deadline(workload, left, condition(workload, "Admitted").get("lastTransitionTime"))

    def queued(self, objects: Sequence[Obj]) -> set[str]:
        active = [obj for obj in objects if _is_workload(obj) and dig(obj, "spec", "active", default=True)]
        return {owner["uid"] for obj in active for owner in dig(obj, "metadata", "ownerReferences", default=[])}

    def further_edits(self, cluster: ClusterAccess, objects: list[Obj], replacing: Obj | None) -> list[Obj]:
        # Once Kueue has made its own, its webhooks trust no other.
        if not certificate.can_supply(cluster) or (replacing and not certificate.is_supplied(replacing, self.layout)):
            return objects
        cluster.edits.append(f"{self.name}: {certificate.EDIT}")
        return certificate.supplied(cluster, objects, self.layout)


INSTALLER = Kueue(ADDON)


def controller_pods(cluster: ClusterAccess) -> list[Obj]:
    return INSTALLER.pods(cluster)


def rolled_out(cluster: ClusterAccess) -> Observation:
    return INSTALLER.ready(cluster)


def controller_exits(cluster: ClusterAccess, because: str) -> Observation:
    """One of its pods has been restarted, is not ready, and has logged a line that matches."""
    for pod in INSTALLER.pods(cluster):
        if restarts(pod) and not is_running(pod):
            log = "".join(text for name, text in cluster.backend.logs().items() if name_of(pod) in name)
            if line := re.search(rf".{{0,80}}{because}.{{0,80}}", log):
                return seen(f"pod {name_of(pod)} keeps exiting: {line[0]}")
    return absent("no pod of Kueue's exits with that error")


def pods_ready_timeout(timeout: str) -> Callable[[Stack], Obj]:
    """A value for `kueue.config.waitForPodsReady` that requeues an evicted Job within seconds."""
    backoff = {"backoffBaseSeconds": 1, "backoffMaxSeconds": 1}
    return lambda stack: _switched_on(
        stack, {"timeout": timeout, "blockAdmission": False, "requeuingStrategy": backoff}
    )


def fair_sharing(stack: Stack) -> Obj:
    """A value for `kueue.config.fairSharing`."""
    return _switched_on(stack, {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]})


def all_namespaces_but(*names: str) -> Callable[[Stack], Obj]:
    """A value for `kueue.config.managedJobsNamespaceSelector`. Kueue insists on leaving out its own, too."""

    def selector(stack: Stack) -> Obj:
        values = ["kube-system", INSTALLER.namespace(stack.addons["kueue"]), *names]
        return {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": values}]}

    return selector


def transformation(resource: str, *, into: str, times: int) -> list[Obj]:
    """A value for `kueue.config.resources.transformations`."""
    return [{"input": resource, "strategy": "Retain", "outputs": {into: str(times)}}]


def unless_configured(cluster: ClusterAccess, setting: str) -> None:
    """Makes a scenario not applicable where the running controller has that setting on."""
    if (INSTALLER.effective_config(cluster) or {}).get(setting):
        raise NotApplicable(f"Kueue runs with {setting}")


def unless_unmanaged(cluster: ClusterAccess, kind: str) -> None:
    """Makes a scenario not applicable where the running controller leaves that kind alone, such as `RayJob`."""
    configuration = INSTALLER.effective_config(cluster)
    if configuration and kind.lower() not in {each.rpartition("/")[2] for each in managed_under(configuration)}:
        raise NotApplicable(f"Kueue's integrations.frameworks leave out {kind}")


def _is_workload(obj: Obj) -> bool:
    return (Kind.of(obj).group, obj["kind"]) == ("kueue.x-k8s.io", "Workload")


def _switched_on(stack: Stack, section: Obj) -> Obj:
    """v1beta1 needs `enable`, and v1beta2 refuses it."""
    spec = stack.addons["kueue"]
    file = spec.config_file or spec.manifests
    own = read_text(file, limit_mib=64) if file and file.is_file() else str(spec.helm)
    old = "config.kueue.x-k8s.io/v1beta1" in own or stack.version("kueue").within("<0.15")
    return {"enable": True, **section} if old else section
