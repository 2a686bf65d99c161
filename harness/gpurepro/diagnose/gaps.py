"""What a dump does not show, and the commands that would."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpurepro.addons.registry import components
from gpurepro.model import Ask, Component, Traces
from gpurepro.model.kinds import NODE, POD
from gpurepro.scenario.declaration import Scenario
from gpurepro.signs import Case
from gpurepro.stack import KUBERNETES


@dataclass(frozen=True)
class Gap:
    what: str
    ask: str
    """A fixed command: nothing from the dump is in it."""


_IMAGES = "kubectl get deployments,statefulsets -A -o wide"
_KUBERNETES = Component(
    name=KUBERNETES,
    traces=Traces(
        version_command="kubectl version",
        asks=(
            Ask("the pods' and Jobs' state", "kubectl get pods,jobs -A -o yaml", POD),
            Ask("the nodes' GPUs and taints", "kubectl get nodes -o yaml", NODE),
        ),
    ),
)
_EVENTS = Gap("recent events", "kubectl get events -A -o yaml")
_CCE_ADDON = Gap("the GPU add-on's version, for Huawei's table", "kubectl -n kube-system get daemonsets -o wide")


def gaps_in(case: Case, found: Sequence[type[Scenario]]) -> tuple[Gap, ...]:
    """Only for the components that the dump or a finding involves."""
    dump = case.dump
    involved = {name for scenario in found for name in scenario.addon_names()} | dump.versions.keys()
    shown = [_KUBERNETES, *(each for each in components().values() if each.name in involved or _shows(case, each))]
    gaps = [
        Gap(f"the version of {each.name}", each.traces.version_command or _IMAGES)
        for each in shown
        if each.name not in dump.versions
    ]
    asks = [ask for each in shown for ask in each.traces.asks or _workloads_of(each)]
    gaps += [Gap(ask.what, ask.command) for ask in asks if not (ask.kind and case.surveys(ask.kind.kind))]
    if not (dump.events and case.is_survey) and "Event" not in dump.listed:
        gaps.append(_EVENTS)
    if len(dump.goroutine_dumps) < 2:
        gaps += [Gap(ask.what, ask.command) for each in shown if (ask := each.traces.goroutines)]
    if "cce" in dump.versions and "cce-gpu-addon" not in dump.versions:
        gaps.append(_CCE_ADDON)
    return tuple(gaps)


def _shows(case: Case, component: Component) -> bool:
    kinds = "|".join(rf"\b{each.kind.kind}" for each in component.workloads)
    words = component.traces.mentioned or "|".join(filter(None, (component.traces.called, kinds)))
    return bool(words) and case.mentions(words)


def _workloads_of(component: Component) -> list[Ask]:
    return [
        Ask(f"each {kind.kind}'s state", f"kubectl get {kind.plural}.{kind.group} -A -o yaml", kind)
        for kind in (each.kind for each in component.workloads)
    ]
