"""What TO's objects name, and nothing defines.

A cluster would not show it all: kwok runs a pod that lacks its ConfigMap, and a finalizer keeps what is in use.
"""

import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpurepro.addons.registry import known_kinds
from gpurepro.install.upgrade_hooks import UpgradeHooks
from gpurepro.model import Graph, Key, Kind, kinds
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.secrets import secret_made_from
from gpurepro.objects import Obj
from gpurepro.replay.loading import pod_sets_of
from gpurepro.upgrade.change.manifests import Change, Unmet
from gpurepro.upgrade.findings import Listed
from gpurepro.upgrade.names import key_of

_ALWAYS_THERE = {
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("PriorityClass", "system-cluster-critical"),
    ("PriorityClass", "system-node-critical"),
}
_NOT_MISSED_HERE = {each.kind for each in (kinds.SECRET, kinds.CONFIG_MAP, kinds.STORAGE_CLASS, kinds.SERVICE)}


class _Reference(NamedTuple):
    target: Key
    entry: str = ""
    """A key of a ConfigMap or Secret."""

    def __str__(self) -> str:
        return f"the key {self.entry} of {self.target}" if self.entry else str(self.target)

    @property
    def role(self) -> tuple[str, bool]:
        return self.target.kind, bool(self.entry)


def unmet_references(change: Change, hooks: Sequence[UpgradeHooks]) -> Iterator[Unmet]:
    before, after = change.graphs
    defined_before, defined = _defined_in(before), _defined_in(after)
    made = _made_elsewhere(after)
    defined_before |= set(map(_Reference, _made_elsewhere(before)))
    named_before = {Key.of(obj): _references(obj, before, hooks) for obj in before}
    elsewhere = set[_Reference]().union(*named_before.values()) - defined_before
    for obj in after:
        key, named = Key.of(obj), _references(obj, after, hooks)
        for each in sorted(named - defined - elsewhere):
            if each.target in made or (each.entry and _Reference(each.target) not in defined):
                continue
            if (key.kind, each.target.kind) == (kinds.CLAIM.kind, kinds.STORAGE_CLASS.kind) and key in named_before:
                continue  # a claim that is bound no longer needs its class
            dropped = (named_before.get(key, set()) - named) & defined_before
            replaced = sorted(old for old in dropped if old.role == each.role)
            if each in defined_before:
                yield Unmet(key, Listed.STUCK, f"it needs {each}, which TO no longer holds")
            elif replaced:
                reason = f"it names {each} in place of {replaced[0]}, and nothing defines it{_nearest(each, defined)}"
                yield Unmet(key, Listed.STUCK, reason)
            elif known_kinds().is_workload(obj):
                yield from _newly_named(key, each, defined, is_new=key not in named_before)


def _newly_named(workload: Key, reference: _Reference, defined: set[_Reference], *, is_new: bool) -> Iterator[Unmet]:
    kind, nearest = reference.target.kind, _nearest(reference, defined)
    reason = f"it {'' if is_new else 'now '}names {reference}, which the manifests do not define{nearest}"
    # One with no keys at all is filled in by a controller.
    if reference.entry and any(each.entry and each.target == reference.target for each in defined):
        yield Unmet(workload, Listed.STUCK, reason, stops_pods=False)
    elif not is_new:
        yield Unmet(workload, Listed.UNTESTED, reason, stops_pods=kind not in _NOT_MISSED_HERE)
    elif kind == kinds.CONFIG_MAP.kind or nearest:  # all else gets a stand-in, as FROM's own workloads do
        yield Unmet(workload, Listed.UNTESTED, reason, stops_pods=False)


def _nearest(reference: _Reference, defined: set[_Reference]) -> str:
    alike = {each.entry or each.target.name for each in defined if each.role == reference.role}
    nearest = difflib.get_close_matches(reference.entry or reference.target.name, sorted(alike), n=1, cutoff=0.8)
    return f" (the nearest is {nearest[0]})" if nearest else ""


def _defined_in(manifests: Graph) -> set[_Reference]:
    found = set()
    for obj in manifests:
        key = Key.of(obj)
        entries = [entry for part in ("data", "stringData", "binaryData") for entry in mapping(obj, part)]
        found |= {_Reference(key, str(entry)) for entry in ("", *entries)}
    return found


def _made_elsewhere(manifests: Graph) -> set[Key]:
    return {
        Key("", kinds.SECRET.kind, Key.of(obj).namespace or "default", name)
        for obj in manifests
        if (name := secret_made_from(obj))
    }


def _references(workload: Obj, manifests: Graph, hooks: Sequence[UpgradeHooks]) -> set[_Reference]:
    named = [(kind, name, "") for each in hooks for kind, name in each.references(workload)]
    named += [each for pod_set in pod_sets_of(workload, manifests) for each in _in_pod(pod_set.spec)]
    named += [(kind, name, "") for kind, name in _outside_pods(workload)]
    own_claims = {word(each, "metadata", "name") for each in items(workload, "spec", "volumeClaimTemplates")}
    return {
        _Reference(key_of(kind.new(name, Key.of(workload).namespace)), entry)
        for kind, name, entry in named
        if name and (kind.kind, name) not in _ALWAYS_THERE and not (kind == kinds.CLAIM and name in own_claims)
    }


def _outside_pods(obj: Obj) -> Iterator[tuple[Kind, str]]:
    kind = Kind.of(obj)
    if kind == kinds.SERVICE_ACCOUNT:
        yield from ((kinds.SECRET, word(each, "name")) for each in items(obj, "imagePullSecrets"))
    if kind == kinds.STATEFUL_SET:
        yield kinds.SERVICE, word(obj, "spec", "serviceName")
    for claim in [obj] if kind == kinds.CLAIM else items(obj, "spec", "volumeClaimTemplates"):
        yield kinds.STORAGE_CLASS, word(claim, "spec", "storageClassName")
        yield kinds.VOLUME, word(claim, "spec", "volumeName")


def _in_pod(spec: Obj) -> Iterator[tuple[Kind, str, str]]:
    yield kinds.SERVICE, word(spec, "subdomain"), ""
    yield kinds.SERVICE_ACCOUNT, word(spec, "serviceAccountName") or word(spec, "serviceAccount"), ""
    yield kinds.RUNTIME_CLASS, word(spec, "runtimeClassName"), ""
    yield kinds.PRIORITY_CLASS, word(spec, "priorityClassName"), ""
    for claim in items(spec, "resourceClaims"):
        yield kinds.RESOURCE_CLAIM, word(claim, "resourceClaimName"), ""
        yield kinds.RESOURCE_CLAIM_TEMPLATE, word(claim, "resourceClaimTemplateName"), ""
    sources = [(kinds.SECRET, each) for each in items(spec, "imagePullSecrets")]
    for volume in items(spec, "volumes"):
        yield kinds.CLAIM, word(volume, "persistentVolumeClaim", "claimName"), ""
        yield kinds.STORAGE_CLASS, word(volume, "ephemeral", "volumeClaimTemplate", "spec", "storageClassName"), ""
        for each in (volume, *items(volume, "projected", "sources")):
            sources += [(kinds.SECRET, mapping(each, "secret")), (kinds.CONFIG_MAP, mapping(each, "configMap"))]
    for container in (*items(spec, "containers"), *items(spec, "initContainers")):
        for kind, field in ((kinds.SECRET, "secret"), (kinds.CONFIG_MAP, "configMap")):
            sources += [(kind, mapping(each, "valueFrom", f"{field}KeyRef")) for each in items(container, "env")]
            sources += [(kind, mapping(each, f"{field}Ref")) for each in items(container, "envFrom")]
    for kind, source in sources:
        if source.get("optional") is not True:
            name = word(source, "name") or word(source, "secretName")
            entries = {"", *(word(each, "key") for each in (source, *items(source, "items")))}
            yield from ((kind, name, entry) for entry in entries)
