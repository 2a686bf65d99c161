"""Objects that a pod names, and that are not there."""

from collections.abc import Iterator
from typing import Any

from gpurepro.causes.edits import containers_of
from gpurepro.causes.family import Family
from gpurepro.causes.records import Create, Explanation, Fix, Subject
from gpurepro.causes.wording import absent, listed, listing, nearest
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model import Kind
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import CONFIG_MAP, PRIORITY_CLASS, RUNTIME_CLASS, SECRET, SERVICE_ACCOUNT
from gpurepro.objects import Obj, name_of

_BUILT_IN = ("system-cluster-critical", "system-node-critical")
_VALID_WHEN_EMPTY = (CONFIG_MAP, SECRET, SERVICE_ACCOUNT)


def missing(family: Family, holder: Obj, kind: Kind, name: str, **body: Any) -> Explanation | None:
    """If the object that `holder` names is not here. `body` makes a valid one."""
    snapshot, namespace = family.snapshot, family.subject.namespace if kind.namespaced else ""
    if not name or snapshot.graph.find(kind, name, namespace):
        return None
    confidence = snapshot.absence(kind, namespace)
    others = sorted(each for each in map(name_of, snapshot.within(namespace, kind)) if each not in _BUILT_IN)
    changes = (Create(kind.new(name, namespace, **body)),) if body or kind in _VALID_WHEN_EMPTY else ()
    meant = nearest(name, others)
    return family.explain(
        Cause.MISSING_REFERENCE,
        confidence,
        f"It names the {kind.kind} {name}, which {absent(confidence)}.",
        facts=[("there are", listed(others))],
        evidence=[snapshot.cite(holder, f"names the {kind.kind} {name}")],
        fixes=[
            Fix(f"create the {kind.kind} {name}", changes),
            Fix(f"name {meant} instead") if meant else None,
        ],
        ask=listing(kind),
        where=Subject(kind.kind, namespace, name),
    )


def missing_at_admission(family: Family, holder: Obj, spec: Obj) -> Iterator[Explanation]:
    """The API server refuses a pod for each of these."""
    account = word(spec, "serviceAccountName") or word(spec, "serviceAccount")
    priority, runtime = word(spec, "priorityClassName"), word(spec, "runtimeClassName")
    found = (
        missing(family, holder, PRIORITY_CLASS, "" if priority in _BUILT_IN else priority, value=0),
        missing(family, holder, RUNTIME_CLASS, runtime, handler=runtime.replace(".", "-")),
        missing(family, holder, SERVICE_ACCOUNT, "" if account == "default" else account),
    )
    yield from filter(None, found)


def missing_at_start(family: Family, pod: Obj) -> Iterator[Explanation]:
    """The kubelet starts no container without these. Dumps leave most of them out, so few are found."""
    for kind, source, field in _sources(mapping(pod, "spec")):
        is_shown = family.snapshot.absence(kind, family.subject.namespace) > Confidence.POSSIBLE
        if (
            is_shown
            and source.get("optional") is not True
            and (found := missing(family, pod, kind, word(source, field)))
        ):
            yield found


def _sources(spec: Obj) -> Iterator[tuple[Kind, Obj, str]]:
    for volume in items(spec, "volumes"):
        yield CONFIG_MAP, mapping(volume, "configMap"), "name"
        yield SECRET, mapping(volume, "secret"), "secretName"
    for container in containers_of(spec):
        for each in items(container, "envFrom"):
            yield CONFIG_MAP, mapping(each, "configMapRef"), "name"
            yield SECRET, mapping(each, "secretRef"), "name"
        for each in items(container, "env"):
            yield CONFIG_MAP, mapping(each, "valueFrom", "configMapKeyRef"), "name"
            yield SECRET, mapping(each, "valueFrom", "secretKeyRef"), "name"
