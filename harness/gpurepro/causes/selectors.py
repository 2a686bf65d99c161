"""Label selectors, node affinity and tolerations, as Kubernetes evaluates them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gpurepro.model.fields import items, mapping, strings, word
from gpurepro.objects import Obj, dig

NODE_NAME = "metadata.name"
NAMESPACE_NAME = "kubernetes.io/metadata.name"
HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """None stands for a label that is not there."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt":
                return _compares(value or "", self.operator, "".join(self.values[:1]))
        return False

    def __str__(self) -> str:
        if self.operator in ("In", "NotIn") and len(self.values) == 1:
            return f"{self.key}{'=' if self.operator == 'In' else '!='}{self.values[0]}"
        if self.operator in ("Exists", "DoesNotExist"):
            return f"{'!' * (self.operator != 'Exists')}{self.key}"
        return f"{self.key} {self.operator.lower()} ({', '.join(self.values)})"


Term = tuple[Requirement, ...]
"""All must hold."""


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{'=' * bool(self.value)}{self.value}:{self.effect}"


def labels_of(obj: object) -> dict[str, str]:
    return {str(key): str(value) for key, value in mapping(obj, "metadata", "labels").items()}


def equalities(labels: Mapping[str, object]) -> Term:
    return tuple(Requirement(str(key), "In", (str(value),)) for key, value in labels.items())


def label_selector(selector: object) -> Term:
    return equalities(mapping(selector, "matchLabels")) + _expressions(selector, "matchExpressions")


def matches(term: Term, labels: Mapping[str, str]) -> bool:
    return all(each.accepts(labels.get(each.key)) for each in term)


def labels_meeting(*selectors: object) -> dict[str, str]:
    """The fewest labels that all of them ask for."""
    rules = [rule for each in selectors for rule in label_selector(each)]
    labels = {rule.key: "true" for rule in rules if rule.operator == "Exists"}
    for key in (rule.key for rule in rules if rule.operator == "In" and rule.values):
        own = [rule for rule in rules if rule.key == key]
        values = [value for rule in own if rule.operator == "In" for value in rule.values]
        labels[key] = next((each for each in values if all(rule.accepts(each) for rule in own)), values[0])
    return labels


def node_terms(selector: object) -> tuple[Term, ...]:
    """The terms of a NodeSelector. Any one will do."""
    terms = items(selector, "nodeSelectorTerms")
    return tuple(_expressions(each, "matchExpressions") + _expressions(each, "matchFields") for each in terms)


def required_terms(spec: Obj) -> tuple[Term, ...]:
    """A pod's node selector and required node affinity together. Any one term will do."""
    always = equalities(mapping(spec, "nodeSelector"))
    terms = node_terms(dig(spec, "affinity", "nodeAffinity", REQUIRED))
    return tuple(always + term for term in terms if term) if terms else (always,)


def pod_terms(spec: Obj, kind: str) -> list[Obj]:
    """The required terms of `podAffinity` or `podAntiAffinity`."""
    return items(spec, "affinity", kind, REQUIRED)


def spelled_terms(terms: Iterable[Term]) -> str:
    return " or ".join(", ".join(map(str, term)) for term in terms if term)


def barring_taints(taints: Iterable[Obj]) -> tuple[Taint, ...]:
    found = (Taint(word(each, "key"), word(each, "value"), word(each, "effect")) for each in taints)
    return tuple(each for each in found if each.effect in ("NoSchedule", "NoExecute"))


def tolerates(tolerations: Iterable[Obj], taint: Taint) -> bool:
    return any(
        word(each, "key") in ("", taint.key) and word(each, "effect") in ("", taint.effect) and _allows(each, taint)
        for each in tolerations
    )


def _allows(toleration: Obj, taint: Taint) -> bool:
    operator, value = word(toleration, "operator"), word(toleration, "value")
    if operator in ("Gt", "Lt"):
        return _compares(taint.value, operator, value)
    return operator == "Exists" or value == taint.value


def _expressions(selector: object, field: str) -> Term:
    return tuple(
        Requirement(word(each, "key"), word(each, "operator"), strings(each, "values"))
        for each in items(selector, field)
    )


def _compares(left: str, operator: str, right: str) -> bool:
    try:
        return int(left) > int(right) if operator == "Gt" else int(left) < int(right)
    except ValueError:
        return False
