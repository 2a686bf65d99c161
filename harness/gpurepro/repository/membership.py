"""Which of a repository's objects are an add-on's own, where its manifests were copied in or patched."""

from collections.abc import Iterator, Sequence

from gpurepro.model import Component
from gpurepro.model.fields import items, mapping, word
from gpurepro.objects import Obj, name_of, namespace_of
from gpurepro.repository.rendering import Found

_WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
_BINDINGS = ("RoleBinding", "ClusterRoleBinding")
_SUPPORTING = {
    *("CustomResourceDefinition", "ServiceAccount", "Role", "ClusterRole", "ConfigMap", "Secret", "Service"),
    *("APIService", "FlowSchema", "PriorityLevelConfiguration", "Certificate", "Issuer", *_WEBHOOKS, *_BINDINGS),
}
_APP = ("metadata", "labels", "app.kubernetes.io/name")


def members(component: Component, controller: Found, found: Sequence[Found]) -> list[Found]:
    """What came from its release, what its controller needs, and what was copied in with that."""
    namespace, pod = namespace_of(controller.obj), mapping(controller.obj, "spec", "template")
    account = word(pod, "spec", "serviceAccountName")
    groups = {kind.group for kind in component.all_kinds}
    near = [each.obj for each in found if namespace_of(each.obj) in ("", namespace)]
    services = {name_of(obj) for obj in near if obj["kind"] == "Service" and _selects(obj, pod)}
    bindings = [
        each.obj
        for each in found
        if each.obj["kind"] in _BINDINGS
        and any(
            (subject.get("kind"), subject.get("name")) == ("ServiceAccount", account)
            and word(subject, "namespace") in ("", namespace)
            for subject in items(each.obj, "subjects")
        )
    ]
    named = {*_mounted(pod), ("ServiceAccount", account), *(("Service", name) for name in services)}
    named |= {(word(each, "roleRef", "kind"), word(each, "roleRef", "name")) for each in bindings}

    def belongs(each: Found) -> bool:
        obj, kind = each.obj, each.obj["kind"]
        if each is controller or each.addon:
            return each is controller or each.addon == component.name
        if kind == "CustomResourceDefinition" and word(obj, "spec", "group") in groups:
            return True
        if kind in (*_WEBHOOKS, "APIService"):
            holders = [mapping(hook, "clientConfig") for hook in items(obj, "webhooks")] or [mapping(obj, "spec")]
            return any(word(holder, "service", "name") in services for holder in holders)
        if kind not in _SUPPORTING:
            return False
        if obj in bindings or (
            (kind, name_of(obj)) in named and (namespace_of(obj) in ("", namespace) or "Role" in kind)
        ):
            return True
        alike = word(controller.obj, *_APP) and word(obj, *_APP) == word(controller.obj, *_APP)
        return not controller.addon and bool(
            alike or (each.file == controller.file and name_of(obj).startswith(prefix))
        )

    prefix = name_of(controller.obj).partition("-")[0]
    return list(filter(belongs, found))


def _selects(service: Obj, pod: Obj) -> bool:
    selector = mapping(service, "spec", "selector")
    return bool(selector) and selector.items() <= mapping(pod, "metadata", "labels").items()


def _mounted(pod: Obj) -> Iterator[tuple[str, str]]:
    for volume in items(pod, "spec", "volumes"):
        yield "ConfigMap", word(volume, "configMap", "name")
        yield "Secret", word(volume, "secret", "secretName")
