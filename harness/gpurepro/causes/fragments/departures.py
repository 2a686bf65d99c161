"""Workloads that a survey shows to be gone, though it has no object of their kind."""

from gpurepro.causes.fragments.ticket import Ticket
from gpurepro.dump import Event
from gpurepro.model.fields import moment

_POD_MAKERS = ("ReplicaSet", "StatefulSet", "DaemonSet", "Job")


class Departures:
    def __init__(self, ticket: Ticket) -> None:
        self._dump = dump = ticket.dump
        self._is_survey = not ticket.is_pasted
        self._with_pods = {(each.namespace, _maker(each.name)) for each in dump.of_kind("Pod")}
        deployments = {(each.namespace, each.name) for each in dump.events if each.kind == "Deployment"}
        self._absent_deployments = deployments - {(each.namespace, each.name) for each in dump.of_kind("Deployment")}
        self._last_stop: dict[tuple[str, str], float] = {}
        for each in dump.events:
            if (each.kind, each.reason) == ("Pod", "Killing") and (when := moment(each.last_seen)) is not None:
                key = each.namespace, _maker(each.name)
                self._last_stop[key] = max(when, self._last_stop.get(key, when))

    def has_gone(self, event: Event) -> bool:
        """Having no pods proves nothing, since one whose pods are refused has none either."""
        key = event.namespace, event.name
        if not self._is_survey or event.kind not in _POD_MAKERS or key in self._with_pods:
            return False
        is_orphan = event.kind == "ReplicaSet" and (event.namespace, _maker(event.name)) in self._absent_deployments
        if is_orphan and self._has_all("Deployment", event.namespace):
            return True
        # One that still wanted pods would have been refused again when its last was stopped.
        when = moment(event.last_seen)
        return when is not None and self._last_stop.get(key, when) > when and self._has_all("Pod", event.namespace)

    def _has_all(self, kind: str, namespace: str) -> bool:
        return kind in self._dump.listed or namespace in self._dump.collected.get(kind, ())


def _maker(name: str) -> str:
    return name.rpartition("-")[0]
