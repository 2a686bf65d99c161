"""Ways to break a cluster, each beside its near misses. Each has a namespace and a pool of nodes of its own.

A breakage is a generator, which yields whatever must hold before it goes on. What it expects is by workload name: a
cause, or None for no cause.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

from gpurepro.addons.argocd import repository as git
from gpurepro.addons.argocd.application import application
from gpurepro.addons.argocd.application import pods as argocd_pods
from gpurepro.addons.argocd.kueue_config import stop_kueue
from gpurepro.addons.kueue import component as kueue
from gpurepro.addons.lws.builders import leader_worker_set
from gpurepro.model import builders, kinds
from gpurepro.model.builders import EXIT_VARIABLE, GPU
from gpurepro.objects import dig, is_true, merged, name_of
from gpurepro.stack import Taint
from teams import QUEUE, Team

HOST = "kubernetes.io/hostname"
DISK = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


@dataclass(frozen=True)
class Breakage:
    namespace: str
    steps: Callable
    expected: dict


BREAKAGES = []


def breakage(**expected):
    def register(steps):
        BREAKAGES.append(Breakage(steps.__name__.replace("_", "-"), steps, expected))
        return steps

    return register


def limits(**amounts):
    return {"resources": {"limits": amounts}}


def near(kind, app, key=HOST):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


# Writing it


@breakage(guarded="webhook-unreachable", unguarded=None)
def webhook(team):
    team.nodes()
    hook = {
        "name": "policy.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": team.name, "name": "policy"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.name}},
        "objectSelector": {"matchLabels": {"app": "guarded"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    }
    team.new(kinds.SERVICE, "policy", spec={"selector": {"app": "policy"}, "ports": [{"port": 443}]})
    team.new(kinds.VALIDATING_WEBHOOKS, "policy", webhooks=[hook])
    yield lambda: team.cluster.refusal(builders.pod("guarded", namespace=team.name))
    team.deployment("guarded")
    team.deployment("unguarded")


@breakage(privileged="rejected", plain=None)
def policy(team):
    team.nodes()
    team.cluster.label(kinds.NAMESPACE.new(team.name), {"pod-security.kubernetes.io/enforce": "baseline"})
    yield lambda: True
    team.job("privileged", container={"securityContext": {"privileged": True}})
    team.job("plain")


@breakage(
    priority="missing-reference", runtime="missing-reference", account="missing-reference", mended="node-selector"
)
def references(team):
    team.nodes()
    team.deployment("priority", priorityClassName="serving")
    team.job("runtime", runtimeClassName="kata")
    team.job("account", serviceAccountName="trainer")
    mended = team.job("mended", serviceAccountName="late", nodeSelector={"pool": "nowhere"})
    yield lambda: team.api.list(kinds.EVENT, team.name, fields=f"involvedObject.name={name_of(mended)}")
    team.new(kinds.SERVICE_ACCOUNT, "late")
    team.cluster.label(mended, {"nudged": "true"})


@breakage(holder=None, late="namespace-quota", unscoped=None, misplaced="node-selector")
def namespace_quota(team):
    team.nodes()
    team.new(kinds.PRIORITY_CLASS, "batch", value=1)
    others = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "NotIn", "values": ["batch"]}]}
    quota = team.new(kinds.RESOURCE_QUOTA, "gpus", spec={"hard": {f"requests.{GPU}": 3}, "scopeSelector": others})
    yield lambda: dig(team.api.current(quota), "status", "used")
    team.deployment("holder", gpus=2)
    team.job("misplaced", nodeSelector={"pool": "nowhere"})
    yield lambda: team.running("holder")() and team.pods("misplaced")
    team.job("late")
    team.job("unscoped", priorityClassName="batch")


@breakage(large="limit-range", tiny="limit-range", largest=None, queued="limit-range")
def limit_range(team):
    team.nodes()
    team.queue()
    team.new(kinds.LIMIT_RANGE, "sizes", spec={"limits": [{"type": "Container", "max": {"cpu": 4}, "min": {"cpu": 1}}]})
    yield lambda: True
    team.job("large", container=limits(cpu=5))
    team.deployment("tiny", container=limits(cpu="500m"))
    team.job("largest", container=limits(cpu=4))
    team.job("queued", queue="q", container=limits(cpu=5))


@breakage(unstated="namespace-quota", stated=None, shards="namespace-quota")
def stated_limits(team):
    team.nodes()
    quota = team.new(kinds.RESOURCE_QUOTA, "all", spec={"hard": {"limits.cpu": 8, "persistentvolumeclaims": 0}})
    yield lambda: dig(team.api.current(quota), "status", "used")
    team.job("unstated")
    team.job("stated", container=limits(cpu=1))
    claim = {"metadata": {"name": "data"}, "spec": DISK}
    template = team.template("shards", container=limits(cpu=1))
    team.submit(builders.stateful_set("shards"), template=template, volumeClaimTemplates=[claim])


@breakage(nightly="node-selector", agent="no-capacity", gated="controller-down", port="no-capacity", listener=None)
def other_kinds(team):
    team.nodes()
    job = {"spec": {"template": team.template("nightly", restartPolicy="Never", nodeSelector={"pool": "nowhere"})}}
    team.new(
        kinds.CRON_JOB, "nightly", spec={"schedule": "* * * * *", "concurrencyPolicy": "Forbid", "jobTemplate": job}
    )
    agent = {"selector": {"matchLabels": {"app": "agent"}}, "template": team.template("agent", gpus=9)}
    team.new(kinds.DAEMON_SET, "agent", spec=agent)
    team.job("gated", schedulingGates=[{"name": "example.com/approval"}])
    port = {"ports": [{"containerPort": 80, "hostPort": 80}]}
    team.deployment("listener", container=port)
    yield team.running("listener")
    team.deployment("port", container=port)


# The queue


@breakage(misplaced="not-queued", paused=None, urgent="missing-reference", queued=None)
def labels(team):
    team.nodes()
    team.queue()
    misplaced = merged(builders.job("misplaced", pod_labels={QUEUE: "q"}), {"spec": {"suspend": True}})
    team.submit(misplaced, labels={"team": "vision"})  # or it would take its template's
    team.job("urgent", queue="q", labels={"kueue.x-k8s.io/priority-class": "urgent"})
    team.job("queued", queue="q")
    paused = team.job("paused")
    yield team.running("paused")
    team.cluster.set_field(paused, "spec.suspend", True)


@breakage(train="not-queued")
def unmanaged(team):
    team.queue()
    team.job("train", queue="q", suspend=True)
    yield lambda: True


@breakage(typo="queue-missing", dangling="queue-missing", held="queue-stopped", local="queue-stopped", fine=None)
def queues(team):
    team.nodes()
    team.queue("research")
    team.queue("held", stopPolicy="Hold")
    team.new(kueue.LOCAL_QUEUE, "dangling", spec={"clusterQueue": "retired"})
    team.new(kueue.LOCAL_QUEUE, "local", spec={"clusterQueue": "queues-research", "stopPolicy": "Hold"})
    yield lambda: True
    for name, queue in {"typo": "reserch", "dangling": "dangling", "held": "held", "local": "local"}.items():
        team.job(name, queue=queue)
    team.job("fine", queue="research")


@breakage(flavor="queue-inactive", topology="queue-inactive", outsider="queue-namespace", insider=None)
def queue_settings(team):
    team.nodes()
    team.new(kueue.FLAVOR, "no-topology", spec={"nodeLabels": {"pool": team.name}, "topologyName": "absent"})
    team.queue("flavor", flavor="absent")
    team.queue("topology", flavor="no-topology")
    team.queue("outsider", namespaceSelector={"matchLabels": {"tier": "gold"}})
    team.queue("insider", namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": team.name}})
    yield lambda: True
    for name in ("flavor", "topology", "outsider", "insider"):
        team.job(name, queue=name)


@breakage(
    holder=None, second="quota-in-use", third="quota-in-use", notebook="quota-in-use", huge="quota-too-small",
    cpus="resource-not-covered",
)  # fmt: skip
def quota(team):
    team.nodes()
    team.queue()
    team.job("holder", gpus=2, queue="q")
    yield team.running("holder")
    team.job("second", gpus=2, queue="q")
    team.job("third", queue="q")
    team.pod("notebook", queue="q")
    team.job("huge", pods=3, queue="q")
    team.job("cpus", queue="q", container=limits(cpu=1))


@breakage(borrower=None, owner="quota-in-use", greedy="quota-too-small", kept=None)
def cohort(team):
    team.nodes()
    team.queue("lender", gpus=4, limits={"lendingLimit": 3}, cohortName="lab")
    team.queue("poor", gpus=0, cohortName="lab")
    team.job("borrower", gpus=3, queue="poor")
    yield team.running("borrower")
    team.job("greedy", gpus=4, queue="poor")
    team.job("owner", gpus=2, queue="lender")
    team.job("kept", gpus=1, queue="lender")


@breakage(holder="node-selector", waiter="quota-in-use")
def stuck_holder(team):
    team.nodes()
    team.queue()
    team.job("holder", gpus=2, queue="q", nodeSelector={"pool": "renamed"})
    yield lambda: team.pods("holder")
    team.job("waiter", queue="q")


@breakage(intolerant="flavor-mismatch", choosy="flavor-mismatch", tolerant=None)
def flavors(team):
    team.nodes(labels={"model": "l4"})
    spot = {"key": "spot", "effect": "NoSchedule"}
    team.new(kueue.FLAVOR, team.name, spec={"nodeLabels": {"model": "l4"}, "nodeTaints": [spot]})
    team.queue()
    yield lambda: True
    team.job("intolerant", queue="q")
    team.job("choosy", queue="q", tolerations=[{"operator": "Exists"}], nodeSelector={"model": "h100"})
    team.job("tolerant", queue="q", tolerations=[{"operator": "Exists"}])


@breakage(together="topology-no-fit", apart=None)
def racks(team):
    nodes = [*team.nodes(suffix="-a", labels={"rack": "a"}), *team.nodes(suffix="-b", labels={"rack": "b"})]
    team.new(kueue.TOPOLOGY, "racks", spec={"levels": [{"nodeLabel": "rack"}, {"nodeLabel": HOST}]})
    team.new(kueue.FLAVOR, team.name, spec={"nodeLabels": {"pool": team.name}, "topologyName": "racks"})
    team.queue(gpus=16)
    team.cluster.await_nodes(nodes)
    team.job("apart", gpus=2, pods=2, queue="q", annotations={"kueue.x-k8s.io/podset-preferred-topology": "rack"})
    yield team.running("apart", pods=2)
    team.job("together", gpus=4, pods=3, queue="q", annotations={"kueue.x-k8s.io/podset-required-topology": "rack"})


@breakage(pending="admission-check", passed=None)
def checks(team):
    team.nodes()
    check = team.new(kueue.ADMISSION_CHECK, "budget", spec={"controllerName": "example.com/budget"})
    active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
    status = {"conditions": [active | {"lastTransitionTime": check["metadata"]["creationTimestamp"]}]}
    team.api.patch(check, {"status": status}, subresource="status")
    team.queue(admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})
    team.job("pending", queue="q")
    team.job("passed", queue="q")
    yield (
        lambda: (
            is_true(team.workload("passed"), "QuotaReserved")
            and team.workload("passed")["status"].get("admissionChecks")
        )
    )
    ready = [each | {"state": "Ready"} for each in team.workload("passed")["status"]["admissionChecks"]]
    team.api.patch(team.workload("passed"), {"status": {"admissionChecks": ready}}, subresource="status")


@breakage(holder=None, head="quota-in-use", small="queue-order")
def strict_order(team):
    team.nodes()
    team.queue(gpus=4, queueingStrategy="StrictFIFO")
    team.job("holder", gpus=2, queue="q")
    yield team.running("holder")
    team.job("head", gpus=4, queue="q")
    yield team.judged("head")
    team.cluster.await_next_second()
    team.job("small", queue="q")


@breakage(low="evicted", high=None, deactivated="evicted")
def eviction(team):
    team.nodes()
    team.new(kueue.WORKLOAD_PRIORITY, "high", value=100)
    team.queue(preemption={"withinClusterQueue": "LowerPriority"})
    team.queue("other")
    team.job("low", gpus=2, queue="q")
    team.job("deactivated", queue="other")
    yield team.running("low", "deactivated")
    team.job("high", gpus=2, queue="q", labels={"kueue.x-k8s.io/priority-class": "high"})
    team.cluster.set_field(team.workload("deactivated"), "spec.active", False)


# The scheduler


@breakage(holder=None, four="fragmentation", five="no-capacity", pair="no-capacity", memory="no-capacity")
def room(team):
    team.nodes(2)
    team.deployment("holder", gpus=6, pods=2)
    yield team.running("holder", pods=2)
    team.job("four", gpus=4)
    team.job("five", gpus=5)
    team.job("pair", gpus=3, pods=2)
    team.job("memory", gpus=0, container=limits(memory="9Ti"))


@breakage(slice="resource-not-advertised", whole=None, typo="node-selector", group="node-selector")
def offers(team):
    team.nodes(resources={"nvidia.com/mig-1g.5gb": "7"})
    team.job("slice", gpus=0, container=limits(**{"nvidia.com/mig-2g.10gb": 1}))
    team.job("whole", gpus=0, container=limits(**{"nvidia.com/mig-1g.5gb": 1}))
    team.deployment("typo", nodeSelector={"pool": "offres"})
    team.submit(leader_worker_set("group", gpus=1, node_selector={"pool": "nowhere"}))
    yield lambda: True


@breakage(intolerant="node-taint", tolerant=None, cordoned="node-taint")
def taints(team):
    team.nodes(taints=(Taint(key="dedicated", value="vision"),))
    team.nodes(suffix="-shut", labels={"pool": "shut"}, cordoned=True)
    yield lambda: True
    team.job("intolerant")
    team.job("tolerant", tolerations=[{"key": "dedicated", "value": "vision"}])
    team.job("cordoned", nodeSelector={"pool": "shut"})


@breakage(three="pod-affinity", two=None, lonely="pod-affinity", spread="pod-affinity")
def affinity(team):
    team.nodes(2)
    team.deployment("three", pods=3, affinity=near("podAntiAffinity", "three"))
    team.deployment("two", pods=2, affinity=near("podAntiAffinity", "two"))
    team.job("lonely", affinity=near("podAffinity", "cache"))
    spread = {"topologyKey": HOST, "maxSkew": 1, "minDomains": 3, "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "spread"}}
    team.deployment("spread", pods=3, topologySpreadConstraints=[spread])
    yield lambda: True


@breakage(absent="volume", unbound="volume", tied="volume", bound=None, unplaced="node-selector")
def volumes(team):
    team.nodes()
    team.new(kinds.STORAGE_CLASS, "lazy", provisioner="example.com/disks", volumeBindingMode="WaitForFirstConsumer")
    for name, pool in {"tied": "elsewhere", "bound": team.name}.items():
        term = {"matchExpressions": [{"key": "pool", "operator": "In", "values": [pool]}]}
        volume = {"capacity": {"storage": "1Gi"}, "accessModes": DISK["accessModes"], "local": {"path": "/data"}}
        team.new(kinds.VOLUME, name, spec=volume | {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}})
        team.new(kinds.CLAIM, name, spec=DISK | {"volumeName": name, "storageClassName": ""})
    team.new(kinds.CLAIM, "unbound", spec=DISK | {"storageClassName": "fast"})
    team.new(kinds.CLAIM, "unplaced", spec=DISK | {"storageClassName": "lazy"})
    yield lambda: dig(team.api.get(kinds.CLAIM, "tied", team.name), "status", "phase") == "Bound"
    for name in ("absent", "unbound", "tied", "bound", "unplaced"):
        selector = {"pool": "nowhere"} if name == "unplaced" else {}
        team.job(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}], nodeSelector=selector)


@breakage(first=None, second="device-claim", classless="device-claim", untemplated="device-claim")
def devices(team):
    def claiming(name, template):
        claims = [{"name": "gpus", "resourceClaimTemplateName": template}]
        team.job(name, gpus=0, resourceClaims=claims, container={"resources": {"claims": [{"name": "gpus"}]}})

    for name, device_class in {"gpus": "gpu.nvidia.com", "tpus": "tpu.example.com"}.items():
        requests = [{"name": "all", "exactly": {"deviceClassName": device_class, "count": 2}}]
        team.new(kinds.RESOURCE_CLAIM_TEMPLATE, name, spec={"spec": {"devices": {"requests": requests}}})
    claiming("first", "gpus")
    yield team.running("first")
    claiming("second", "gpus")
    claiming("classless", "tpus")
    claiming("untemplated", "absent")


@breakage(crowded="gang-incomplete", short="gang-incomplete", whole=None, member="gang-incomplete")
def gangs(team):
    team.cluster.await_nodes(team.nodes())
    team.queue()
    for name, (least, pods, gpus) in {"whole": (2, 2, 1), "crowded": (3, 3, 3), "short": (3, 2, 1)}.items():
        team.new(kinds.POD_GROUP, name, spec={"schedulingPolicy": {"gang": {"minCount": least}}})
        team.job(name, gpus=gpus, pods=pods, schedulingGroup={"podGroupName": name})
    group = {"kueue.x-k8s.io/pod-group-name": "trio"}
    team.pod("member", queue="q", labels=group, annotations={"kueue.x-k8s.io/pod-group-total-count": "3"})
    yield lambda: True


# The node


@breakage(
    refused="device-admission", misnamed="image-pull", slow="image-pull", crashing="container-fails",
    exited="container-fails", unready="container-fails", unconfigured="missing-reference", done=None, fine=None,
)  # fmt: skip
def kubelet(team):
    team.cluster.start_device_plugin("example.com/fpga", advertises=1, grants=0)
    team.cluster.backend.slow_pull("registry.example/huge:1", seconds=3600)
    team.real_pod("refused", container=limits(**{"example.com/fpga": 1}))
    team.real_pod("misnamed", container={"image": "registry.example/Trainer:1"})
    team.real_pod("slow", container={"image": "registry.example/huge:1"})
    team.real_pod("crashing", container={"env": [{"name": EXIT_VARIABLE, "value": "3"}]})
    for name, code in {"exited": "3", "done": "0"}.items():
        team.real_pod(name, restartPolicy="Never", container={"env": [{"name": EXIT_VARIABLE, "value": code}]})
    team.real_pod("unready", container={"readinessProbe": {"tcpSocket": {"port": 8000}, "periodSeconds": 2}})
    team.real_pod("unconfigured", container={"envFrom": [{"secretRef": {"name": "token"}}]})
    team.real_pod("fine", container={"envFrom": [{"secretRef": {"name": "token", "optional": True}}]})
    yield lambda: True


@breakage(stranded="node-lost", neighbour=None)
def lost_node(team):
    [lost] = team.nodes()
    team.nodes(suffix="-well", labels={"pool": "well"})
    team.deployment("stranded")
    team.deployment("neighbour", nodeSelector={"pool": "well"})
    yield team.running("stranded")
    team.cluster.lose_node(name_of(lost))


# Later


@breakage(first=None, next="quota-in-use", serve=None)
def outage(team):
    """It goes on in `without_kueue`."""
    team.nodes()
    team.queue()
    team.job("first", gpus=2, queue="q")
    team.deployment("serve")
    yield team.running("first")
    team.job("next", queue="q")


@breakage(guarded="disruption-budget", spared=None, undrained=None)
def drain(team):
    [node] = team.nodes()
    team.nodes(suffix="-open", labels={"pool": "open"})
    for name, unavailable in {"guarded": 0, "spared": 1, "undrained": 0}.items():
        team.deployment(name, nodeSelector={"pool": "open"} if name == "undrained" else {})
        budget = {"selector": {"matchLabels": {"app": name}}, "maxUnavailable": unavailable}
        team.new(kinds.DISRUPTION_BUDGET, name, spec=budget)
    yield team.running("guarded", "spared")
    team.cluster.set_field(node, "spec.unschedulable", True)


@breakage(surging="rollout-blocked", recreated=None, queued="rollout-blocked", broken="node-selector")
def rollouts(team):
    team.nodes(gpus=2)
    team.nodes(suffix="-wide", labels={"pool": "wide"})
    team.queue(gpus=1)
    rolled = [
        team.deployment("surging", gpus=2),
        team.deployment("recreated", gpus=4, strategy={"type": "Recreate"}, nodeSelector={"pool": "wide"}),
        team.deployment("queued", queue="q", nodeSelector={"pool": "wide"}),
    ]
    broken = team.deployment("broken", nodeSelector={"pool": "wide"})
    yield team.running("surging", "recreated", "queued", "broken")
    for each in rolled:
        team.roll(each)
    team.cluster.set_field(broken, "spec.template.spec.nodeSelector.pool", "nowhere")


@breakage(mended="rollout-blocked", unmended="node-selector")
def ordered_rollouts(team):
    team.nodes()
    for name in ("unmended", "mended"):
        template = team.template(name, nodeSelector={"pool": "nowhere"})
        stateful_set = team.submit(builders.stateful_set(name), template=template)
    yield lambda: team.pods("mended")
    team.cluster.set_field(stateful_set, "spec.template.spec.nodeSelector.pool", team.name)


@breakage(deleted="finalizer", kept=None)
def finalizers(team):
    team.nodes()
    deleted, kept = team.job("deleted"), team.job("kept")
    for each in (deleted, kept):
        team.cluster.set_field(each, "metadata.finalizers", ["example.com/archive"])
    yield team.running("deleted")
    team.api.delete(deleted)


@breakage(orphaned="controller-down", default=None)
def schedulers(team):
    team.nodes()
    team.job("orphaned", schedulerName="batch-scheduler")
    team.job("default", schedulerName="default-scheduler")
    yield lambda: True


@breakage(drifting="gitops-drift", retired="api-not-served", synced=None)
def gitops(team):
    """The Applications are in Argo CD's own namespace."""
    manifests = {
        "drifting": kueue.FLAVOR.new("drifting", spec={"nodeSelector": {"dropped": "by-the-api"}}),
        "retired": kinds.Kind(f"{kueue.GROUP}/v1alpha2", kueue.FLAVOR.kind).new("retired"),
        "synced": kueue.FLAVOR.new("synced"),
    }
    repository = team.api.get(kinds.CONFIG_MAP, git.NAME, git.NAMESPACE)
    files = {f"{name}/all.json": json.dumps(obj) for name, obj in manifests.items()}
    team.api.apply(git.with_commit(repository, files, "Add three applications"))
    for pod in argocd_pods(team.cluster):
        team.api.patch(pod, {"metadata": {"annotations": {"refreshed": "true"}}})
    yield lambda: True
    yield lambda: True
    for name in manifests:
        team.api.create(application(name, path=name, syncPolicy={"automated": {"selfHeal": True}}))


EXPECTED = {
    (git.NAMESPACE if each.steps is gitops else each.namespace, name): cause
    for each in BREAKAGES
    for name, cause in each.expected.items()
}
WITHOUT_KUEUE = {
    ("outage", "first"): None,
    ("outage", "next"): "controller-down",
    ("outage", "serve"): "webhook-unreachable",
}


def without_kueue(cluster):
    """A pod is lost while nothing serves Kueue."""
    stop_kueue(cluster)
    cluster.api.delete(Team(cluster, "outage").pods("serve")[0])


def mistakes(explanations, expected):
    """Among the workloads of the namespaces that something is expected of."""
    namespaces = {namespace for namespace, _ in expected}
    found = {(each.subject.namespace, each.subject.name): each.cause for each in explanations}
    keys = sorted(key for key in found.keys() | expected.keys() if key[0] in namespaces)
    return [(*key, found.get(key), expected.get(key)) for key in keys if found.get(key) != expected.get(key)]
