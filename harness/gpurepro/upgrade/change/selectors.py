"""Selectors that TO changes so that no node meets them."""

from collections.abc import Iterator, Sequence

from gpurepro.addons.registry import known_kinds
from gpurepro.causes.amounts import is_device
from gpurepro.causes.selectors import Requirement, Term, labels_of, matches, pod_terms, required_terms, spelled_terms
from gpurepro.model import Key, PodSet
from gpurepro.model.fields import items, mapping, requests, word
from gpurepro.objects import Obj, name_of
from gpurepro.replay.loading import pod_sets_of
from gpurepro.upgrade.change.manifests import Change, Unmet
from gpurepro.upgrade.findings import Listed


def unmet_placements(change: Change, nodes: Sequence[Obj], *, derived: bool) -> Iterator[Unmet]:
    """Of the workloads that FROM has too. `nodes` are FROM's."""
    before, after = change.graphs
    labels = [labels_of(node) | {"metadata.name": name_of(node)} for node in nodes]
    offered = {name for node in nodes for name in mapping(node, "status", "allocatable")}

    def is_met(terms: Sequence[Term]) -> bool:
        return any(matches(term, each) for term in terms for each in labels)

    for workload in filter(known_kinds().is_workload, after):
        if not (was := before.get(key := Key.of(workload))):
            continue
        old_sets, new_sets = pod_sets_of(was, before), pod_sets_of(workload, after)
        old_terms, new_terms = [_terms(was, each) for each in old_sets], [_terms(workload, each) for each in new_sets]
        dropped = _requirements(old_terms) - _requirements(new_terms)
        for terms in new_terms if new_terms != old_terms and all(map(is_met, old_terms)) else ():
            if is_met(terms):
                continue
            wanted = f"nodes with {spelled_terms(terms)}"
            if dropped:
                instead = ", ".join(sorted(map(str, dropped)))
                yield Unmet(key, Listed.STUCK, f"it asks for {wanted} in place of {instead}, and there are none")
            elif derived or not all(is_met([(each,)]) for each in _requirements([terms])):
                yield Unmet(key, Listed.UNTESTED, f"it now asks for {wanted}, and none of those here are")
        old_devices, new_devices = _devices(old_sets), _devices(new_sets)
        for name in sorted(new_devices - old_devices - offered):
            if replaced := sorted((old_devices - new_devices) & offered):
                yield Unmet(key, Listed.STUCK, f"it asks for {name} in place of {replaced[0]}, and no node offers it")
            else:
                yield Unmet(key, Listed.UNTESTED, f"it now asks for {name}, which no node here offers")


def _terms(workload: Obj, pod_set: PodSet) -> tuple[Term, ...]:
    spread = items(pod_set.spec, "topologySpreadConstraints")
    rules = [
        *pod_terms(pod_set.spec, "podAffinity"),
        *(r for r in spread if r.get("whenUnsatisfiable") != "ScheduleAnyway"),
    ]
    annotations = mapping(workload, "metadata", "annotations") | mapping(pod_set.template, "metadata", "annotations")
    keys = {word(rule, "topologyKey") for rule in rules}
    keys |= {
        str(value) for name, value in annotations.items() if name.endswith(("exclusive-topology", "required-topology"))
    }
    topology = tuple(Requirement(key, "Exists") for key in sorted(keys))
    return tuple(term + topology for term in required_terms(pod_set.spec))


def _requirements(terms_of_sets: Sequence[Sequence[Term]]) -> set[Requirement]:
    return {requirement for terms in terms_of_sets for term in terms for requirement in term}


def _devices(pod_sets: Sequence[PodSet]) -> set[str]:
    asked = (requests(each.spec, part) for each in pod_sets for part in ("containers", "initContainers"))
    return {name for amounts in asked for name in amounts if is_device(name)}
