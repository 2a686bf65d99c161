"""Admission webhooks that a new pod must pass, and that nothing serves."""

from collections.abc import Iterator

from gpurepro.causes.family import Family
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.selectors import label_selector, labels_of, matches
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.wording import listing
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model.fields import items, mapping, strings, word
from gpurepro.model.kinds import ENDPOINT_SLICE, MUTATING_WEBHOOKS, NAMESPACE, SERVICE, VALIDATING_WEBHOOKS
from gpurepro.objects import Obj, dig, name_of


def unreachable(family: Family, template: Obj) -> Iterator[Explanation]:
    snapshot = family.snapshot
    namespace_labels = snapshot.namespace_labels(family.subject.namespace)
    for configuration, webhook, service in snapshot.once(_unserved):
        if not matches(label_selector(webhook.get("namespaceSelector")), namespace_labels):
            continue
        if not matches(label_selector(webhook.get("objectSelector")), labels_of(template)):
            continue
        is_sure = snapshot.lists(SERVICE, ENDPOINT_SLICE, NAMESPACE) and not webhook.get("matchConditions")
        name = word(webhook, "name")
        yield family.explain(
            Cause.WEBHOOK_UNREACHABLE,
            Confidence.CERTAIN if is_sure else Confidence.POSSIBLE,
            f"Its pods must pass the webhook {name}, and no ready pod is behind {service}.",
            evidence=[snapshot.cite(configuration, f"sends new pods to {service}, and refuses them if that fails")],
            fixes=[
                Fix(f"bring back the pods behind {service}"),
                Fix(f"if that program was removed, delete {configuration['kind']} {name_of(configuration)}"),
            ],
            ask=listing(ENDPOINT_SLICE, SERVICE),
            where=service,
        )


def is_served(snapshot: Snapshot, service: Subject) -> bool:
    for each in snapshot.within(service.namespace, ENDPOINT_SLICE):
        is_its = labels_of(each).get("kubernetes.io/service-name") == service.name
        if is_its and any(dig(point, "conditions", "ready") is not False for point in items(each, "endpoints")):
            return True
    return word(snapshot.graph.find(SERVICE, service.name, service.namespace), "spec", "type") == "ExternalName"


def _unserved(snapshot: Snapshot) -> list[tuple[Obj, Obj, Subject]]:
    if not snapshot.graph.of_kind(ENDPOINT_SLICE):
        return []
    found = []
    for configuration in (*snapshot.graph.of_kind(MUTATING_WEBHOOKS), *snapshot.graph.of_kind(VALIDATING_WEBHOOKS)):
        for webhook in items(configuration, "webhooks"):
            target = mapping(webhook, "clientConfig", "service")
            service = Subject(SERVICE.kind, word(target, "namespace"), word(target, "name"))
            guards = word(webhook, "failurePolicy") != "Ignore" and any(map(_takes_new_pods, items(webhook, "rules")))
            if guards and service.name and not is_served(snapshot, service):
                found.append((configuration, webhook, service))
    return found


def _takes_new_pods(rule: Obj) -> bool:
    wanted = {"apiGroups": "", "operations": "CREATE", "resources": "pods"}
    return all({value, "*", "*/*"} & set(strings(rule, field)) for field, value in wanted.items())
