"""Claims for storage that keep a pod from every node."""

from collections.abc import Iterator

from gpurepro.causes.family import Family
from gpurepro.causes.nodes.sets import NodeSet
from gpurepro.causes.records import Create, Explanation, Fix, Subject
from gpurepro.causes.selectors import Term, node_terms, spelled_terms
from gpurepro.causes.stages.placement import Placement
from gpurepro.causes.wording import absent, listed, listing, nearest
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import CLAIM, STORAGE_CLASS, VOLUME
from gpurepro.objects import Obj, dig, is_deleting, name_of

_ASK = listing(CLAIM, VOLUME, STORAGE_CLASS)
_SMALL_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def unusable_claims(family: Family, pod: Obj) -> Iterator[Explanation]:
    snapshot = family.snapshot
    for name, claim in _claims(family, pod):
        where = Subject(CLAIM.kind, family.subject.namespace, name)
        if not claim:
            confidence = snapshot.absence(CLAIM)
            new = CLAIM.new(name, where.namespace, spec=_SMALL_CLAIM)
            yield family.explain(
                Cause.VOLUME,
                confidence,
                f"It mounts the claim {name}, which {absent(confidence)}.",
                evidence=[snapshot.cite(pod, f"mounts the claim {name}")],
                fixes=[Fix(f"create the PersistentVolumeClaim {name}", (Create(new),))],
                ask=_ASK,
                where=where,
                missing=name,
            )
        elif is_deleting(claim) or word(claim, "status", "phase") == "Lost":
            state = "is being deleted" if is_deleting(claim) else "has lost its volume"
            yield family.explain(
                Cause.VOLUME,
                Confidence.CERTAIN,
                f"Its claim {name} {state}.",
                evidence=[snapshot.cite(claim, state)],
                fixes=[Fix(f"create the claim {name} again, once the old one is gone")],
                where=where,
            )
        elif word(claim, "status", "phase") == "Pending" and (found := _unbound(family, claim)):
            yield found


def reach_of_volumes(placement: Placement) -> Iterator[tuple[Obj, tuple[Term, ...], NodeSet]]:
    """Each bound claim whose volume only some nodes can mount."""
    for _, claim in _claims(placement.family, placement.pod):
        volume = placement.family.snapshot.graph.find(VOLUME, word(claim, "spec", "volumeName"))
        if claim and (terms := node_terms(dig(volume, "spec", "nodeAffinity", "required"))):
            yield claim, terms, placement.fleet.matching(terms)


def tied_elsewhere(placement: Placement, claim: Obj, terms: tuple[Term, ...]) -> Explanation:
    family = placement.family
    return family.explain(
        Cause.VOLUME,
        placement.by_nodes,
        f"The volume of its claim {name_of(claim)} is tied to nodes that cannot take it.",
        facts=[("it needs", placement.needs()), ("volume on", spelled_terms(terms))],
        evidence=[family.snapshot.cite(claim, f"is bound to the volume {word(claim, 'spec', 'volumeName')}")],
        fixes=[Fix(f"make room on a node with {spelled_terms(terms)}, or move the data to a new claim")],
        where=Subject.of(claim),
    )


def _claims(family: Family, pod: Obj) -> Iterator[tuple[str, Obj | None]]:
    for volume in items(pod, "spec", "volumes"):
        own = f"{name_of(pod)}-{word(volume, 'name')}" if "ephemeral" in volume else ""
        if name := word(volume, "persistentVolumeClaim", "claimName") or own:
            yield name, family.snapshot.graph.find(CLAIM, name, family.subject.namespace)


def _unbound(family: Family, claim: Obj) -> Explanation | None:
    """A claim whose class waits for the first consumer is Pending until its pod has a node, which is no fault."""
    snapshot, class_name = family.snapshot, word(claim, "spec", "storageClassName")
    storage_class = snapshot.graph.find(STORAGE_CLASS, class_name)
    has_node = "volume.kubernetes.io/selected-node" in mapping(claim, "metadata", "annotations")
    if word(storage_class, "volumeBindingMode") == "WaitForFirstConsumer" and not has_node:
        return None
    confidence = Confidence.CERTAIN
    others = sorted(map(name_of, snapshot.graph.of_kind(STORAGE_CLASS)))
    if storage_class:
        why = f"{word(storage_class, 'provisioner')} has made no volume for it"
        fixes = [Fix(f"look at the provisioner of StorageClass {class_name}, and at the claim's events")]
    elif class_name:
        confidence = max(snapshot.absence(STORAGE_CLASS), Confidence.LIKELY)
        why = f"its StorageClass {class_name} {absent(confidence)}"
        new = STORAGE_CLASS.new(class_name, provisioner="example.com/provisioner")
        meant = nearest(class_name, others, 0)
        fixes = [Fix(f"create the StorageClass {class_name}", (Create(new),))]
        fixes += [Fix(f"create the claim again with a class that exists, such as {meant}")] if meant else []
    else:
        why = "it has no StorageClass, and no volume matches it"
        fixes = [Fix("give the claim a StorageClass, or create a PersistentVolume that matches it")]
    return family.explain(
        Cause.VOLUME,
        confidence,
        f"Its claim {name_of(claim)} is not bound.",
        facts=[("because", why), ("classes", "" if storage_class else listed(others))],
        evidence=[snapshot.cite(claim, "is Pending")],
        fixes=fixes,
        ask=_ASK,
        where=Subject.of(claim),
    )
