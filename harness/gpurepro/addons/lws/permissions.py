"""What the controller's service account may create among Kubernetes' scheduling objects."""

from gpurepro.addons.lws.install import INSTALLER
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, POD_GROUP, Kind
from gpurepro.objects import Obj, namespace_of

_REVIEW = Kind("authorization.k8s.io/v1", "SubjectAccessReview")


def forbid_creating(cluster: ClusterAccess, *resources: str) -> None:
    """Only that verb goes: a controller that could not watch them would not start."""
    account = _account(cluster)
    for binding in cluster.api.list(CLUSTER_ROLE_BINDING):
        if account in (binding.get("subjects") or ()):
            role = cluster.api.get(CLUSTER_ROLE, binding["roleRef"]["name"])
            cluster.api.patch(
                role, {"rules": [part for rule in role["rules"] for part in without_create(rule, resources)]}
            )
    for resource in resources:
        _await_access(cluster, resource, allowed=False)


def allow_creating(cluster: ClusterAccess, resource: str) -> None:
    name = f"lws-create-{resource}"
    rule = {"apiGroups": [POD_GROUP.group], "resources": [resource], "verbs": ["create"]}
    role = {"apiGroup": CLUSTER_ROLE.group, "kind": CLUSTER_ROLE.kind, "name": name}
    cluster.create(CLUSTER_ROLE.new(name, rules=[rule]))
    cluster.create(CLUSTER_ROLE_BINDING.new(name, roleRef=role, subjects=[_account(cluster)]))
    _await_access(cluster, resource, allowed=True)


def without_create(rule: Obj, resources: tuple[str, ...]) -> list[Obj]:
    """The rule, as rules that grant all that it did except to create those."""
    if POD_GROUP.group not in rule.get("apiGroups", ()):
        return [rule]
    parts = [
        {**rule, "resources": [each for each in rule["resources"] if each not in resources]},
        {
            **rule,
            "resources": [each for each in rule["resources"] if each in resources],
            "verbs": [verb for verb in rule["verbs"] if verb != "create"],
        },
    ]
    return [part for part in parts if part["resources"] and part["verbs"]]


def _account(cluster: ClusterAccess) -> Obj:
    deployment = INSTALLER.deployment(cluster)
    name = deployment["spec"]["template"]["spec"]["serviceAccountName"]
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace_of(deployment)}


def _await_access(cluster: ClusterAccess, resource: str, *, allowed: bool) -> None:
    """The API server's authorizer learns of a change a moment after it is stored."""
    user = "system:serviceaccount:{namespace}:{name}".format(**_account(cluster))
    asked = {"verb": "create", "group": POD_GROUP.group, "resource": resource, "namespace": "default"}

    def in_force() -> Observation:
        may = cluster.api.create(_REVIEW.new("", spec={"user": user, "resourceAttributes": asked}))["status"]["allowed"]
        return Observation(may == allowed, f"{user} {'may' if may else 'may not'} create {resource}")

    cluster.wait_for(in_force, "the change of permissions to take effect")
