"""Settings of a controller's Deployment that the harness edits in order to run it, judged before they are edited."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from gpurepro.causes.amounts import amounts, pod_requests
from gpurepro.causes.selectors import barring_taints, labels_of, matches, required_terms, spelled_terms, tolerates
from gpurepro.install.controller import Controller
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.images import Image
from gpurepro.objects import Obj
from gpurepro.upgrade.findings import Finding, Listed
from gpurepro.upgrade.names import label

STEP = "settings"
_LEAST_MEMORY = 16 * 2**20 * 1000  # in thousandths; less than a controller's own code
_LARGE_NODE = Counter(amounts({"cpu": 32, "memory": "128Gi", "ephemeral-storage": "100Gi"}))


def hidden_by_edits(installer: Controller, before: Obj, after: Obj, nodes: Sequence[Obj] | None) -> Iterator[Finding]:
    """`nodes` are the user's own, if they gave any."""
    finding = partial(Finding, what=label(after), step=STEP)
    harm, untested = partial(finding, listed=Listed.STUCK), partial(finding, listed=Listed.UNTESTED)
    if not number(after, "spec", "replicas", default=1):
        if number(before, "spec", "replicas", default=1):
            yield harm(reason="TO scales it to zero, so nothing reconciles its kinds, and its webhooks refuse new work")
        else:
            yield untested(reason="it has no replicas on either side, and ran with one here")
    old_pod, new_pod = (mapping(each, "spec", "template", "spec") for each in (before, after))
    old_terms, new_terms = required_terms(old_pod), required_terms(new_pod)
    wanted, has_a_node = spelled_terms(new_terms), _has_a_node(new_pod, nodes or ())
    if not has_a_node and _has_a_node(old_pod, nodes or ()) and (any(old_terms) or old_terms == new_terms):
        reason = "no node has the labels, tolerated taints and size that TO's settings ask for it"
        yield harm(reason=reason + (wanted and f" ({wanted})"))
    elif not has_a_node and wanted and old_terms != new_terms:
        yield untested(reason=f"it now asks for nodes with {wanted}, and ran on another here")
    elif not has_a_node and (too_much := pod_requests(new_pod) - (pod_requests(old_pod) | _LARGE_NODE)):
        yield untested(reason=f"it now asks for more {min(too_much)} than most nodes have, and asked for none here")
    if word(old_pod, "schedulerName") != word(new_pod, "schedulerName"):
        yield untested(reason="its scheduler changes, and it had the default one here")
    old, new = map(installer.layout.container, (before, after))
    if _repository(new) not in (_repository(old), *installer.component.images):
        yield untested(reason="its image comes from another repository, and the release's own program ran here")
    asked, limits = (amounts(new, "resources", part) for part in ("requests", "limits"))
    for name in sorted(name for name in limits if asked.get(name, 0) > limits[name]):
        yield finding(listed=Listed.REJECTED, reason=f"its request for {name} is above its limit, which is refused")
    if 0 < (memory := limits.get("memory", 0)) < amounts(old, "resources", "limits").get("memory", memory + 1):
        limit = word(new, "resources", "limits", "memory")
        if memory < _LEAST_MEMORY:
            yield harm(reason=f"it cannot start within a memory limit of {limit}")
        else:
            yield finding(listed=Listed.WARNINGS, reason=f"its memory limit falls to {limit}, and it had none here")


def _has_a_node(pod: Obj, nodes: Sequence[Obj]) -> bool:
    terms, asked = required_terms(pod), pod_requests(pod)
    return any(
        any(matches(term, labels_of(node)) for term in terms)
        and all(tolerates(items(pod, "tolerations"), taint) for taint in barring_taints(items(node, "spec", "taints")))
        and all(amounts(node, "status", "allocatable").get(name, 0) >= amount for name, amount in asked.items())
        for node in nodes
    )


def _repository(container: Obj) -> str:
    return Image.named(word(container, "image")).repository
