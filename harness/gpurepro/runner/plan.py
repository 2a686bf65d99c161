"""Which stack a scenario runs on, what is expected of it there, and which remedies are tried."""

import json
from dataclasses import dataclass, field

from gpurepro.artifacts import Artifacts
from gpurepro.artifacts.tools import Need
from gpurepro.backends.base import Backend, Capability
from gpurepro.cluster.provision import conflicts_in, needs_of, resolved
from gpurepro.errors import LacksCapability, NotApplicable, Unavailable
from gpurepro.install.gates import feature_gates, takes_gates_by_flag
from gpurepro.results import Outcome, RemedyResult, Result
from gpurepro.runner.request import Target
from gpurepro.scenario.declaration import Scenario
from gpurepro.scenario.remedies import Remedy
from gpurepro.stack import KUBERNETES, Settings, Stack, component_of, default_stack, with_settings
from gpurepro.stack.settings import evaluated


@dataclass
class Plan:
    scenario: type[Scenario]
    blank: Result
    """The row as it stands before anything runs. A skip is already final."""
    stack: Stack
    start: Stack
    """Differs from `stack` in an upgrade failure."""
    remedies: list[Remedy] = field(default_factory=list)
    """Those that can be tried."""

    @property
    def first_cure(self) -> Remedy | None:
        return next((remedy for remedy in self.remedies if remedy.kind == "cure"), None)

    @property
    def trials(self) -> list[Remedy | None]:
        """A pytest item each. The first that works comes first, and None is the symptom alone."""
        ordered: list[Remedy | None] = [*sorted(self.remedies, key=lambda remedy: remedy.kind != "cure")]
        # Where no symptom is expected, each remedy would repeat the same check.
        return (ordered if self.blank.expected is Outcome.REPRODUCED else ordered[:1]) or [None]


class Planner:
    def __init__(self, scenario: type[Scenario], target: Target, backend: type[Backend], artifacts: Artifacts) -> None:
        self._scenario, self._target, self._backend, self._artifacts = scenario, target, backend, artifacts
        required = [each.component for addon in scenario.needed_addons() for each in addon.requires]
        self._components = list(dict.fromkeys([KUBERNETES, *scenario.addon_names(), *required]))
        self._user_stack = target.user_stack()
        self._settings = {key: value for key, value in target.settings.items() if component_of(key) in self._components}
        self._fixed = set(self._components) if self._user_stack else set(self._components) & self._settings.keys()

    def needs(self, *, symptom_only: bool = False) -> list[Need]:
        """What to fetch. A scenario that cannot run here needs nothing."""
        try:
            stack, start = self._stacks(self._requested())
        except (NotApplicable, Unavailable):
            return []
        remedies = [] if symptom_only or not self._is_affected(stack) else self._scenario.remedies()
        upgrades = [remedy.upgrade for remedy in remedies if not self._obstacle(remedy, stack)]
        return [
            need
            for each in (stack, start, *(with_settings(stack, _versions_in(upgrade)) for upgrade in upgrades))
            for need in needs_of(each, self._backend)
        ]

    def plan(self, *, symptom_only: bool = False) -> Plan:
        scenario = self._scenario
        blank = Result(
            id=scenario.id,
            outcome=Outcome.INCONCLUSIVE,
            reason="the run ended before this scenario did",
            title=scenario.title(),
            category=scenario.category(),
            source=scenario.source.url,
            cell=self._target.cell,
            backend=self._backend.name,
            modelled=list(scenario.modelled),
            not_yet_run=bool(scenario.not_yet_run),
        )
        try:
            requested = self._requested()
            blank = blank.model_copy(update={"requested": requested.versions})
            stack, start = self._stacks(requested)
            needs = [*needs_of(stack, self._backend), *needs_of(start, self._backend)]
            # A release that the user named is always tried, so that a wrong one is reported.
            pinned = self._is_pinned(f"{KUBERNETES} {stack.version(KUBERNETES)}")
            used = [each.used for each in self._artifacts.get_all(needs, thrifty=pinned)]
        except (NotApplicable, Unavailable) as error:
            outcome = Outcome.UNAVAILABLE if isinstance(error, Unavailable) else Outcome.NOT_APPLICABLE
            named = isinstance(error, Unavailable) and not (
                error.releases and all(map(self._is_pinned, error.releases))
            )
            why = {"reason": str(error), "user_named": named, "lacks_capability": isinstance(error, LacksCapability)}
            skip = blank.model_copy(update={"outcome": outcome, **why})
            return Plan(scenario, skip, default_stack(), default_stack())
        affected = self._is_affected(stack)
        results, runnable = self._remedies(stack, tried=affected and not symptom_only)
        facts = {
            "expected": Outcome.REPRODUCED if affected else Outcome.NOT_AFFECTED,
            "versions": stack.versions,
            "setup": {key: json.dumps(value) for key, value in evaluated(scenario.setup, stack).items()}
            | {
                f"{name}, before the upgrade": was
                for name, was in start.versions.items()
                if was != stack.versions[name]
            },
            "artifacts": list({(each.name, each.version): each for each in used}.values()),
            "remedies": results,
        }
        return Plan(scenario, blank.model_copy(update=facts), stack, start, runnable)

    def _requested(self) -> Stack:
        scenario, base = self._scenario, self._user_stack or default_stack()
        pins = {key: value for key, value in scenario.pins.items() if self._keeps_pin(key)}
        for name in scenario.addon_names():
            if name not in {*base.addons, *pins, *self._settings}:
                raise NotApplicable(f"the stack has no {name}")
        own = {
            "addons": {
                name: spec.model_copy(update={"autoscaler": False})
                for name, spec in base.addons.items()
                if name in self._components
            },
            "nodes": None if scenario.nodes is None else tuple(scenario.nodes),
            "real_node": None,
            "manifests": (),
        }
        return with_settings(base.model_copy(update=own), pins | self._settings)

    def _keeps_pin(self, key: str) -> bool:
        """`--set` of a version says nothing of how the add-on is installed. A stack file does."""
        name = component_of(key)
        if key == f"{name}.helm":
            return not self._user_stack and f"{name}.manifests" not in self._settings
        return name not in self._fixed

    def _check_method(self, stack: Stack) -> None:
        affected = self._scenario.affected
        if affected and all(each.method and each.method != stack.addons[each.component].method for each in affected):
            raise NotApplicable(f"it strikes only where {affected[0].component} is installed by {affected[0].method}")

    def _stacks(self, requested: Stack) -> tuple[Stack, Stack]:
        """With exact versions: the one under test, and the one that the cluster starts as."""
        scenario = self._scenario
        stack = resolved(requested, self._artifacts, quick=self._target.quick)
        for name, versions in scenario.requires.items():
            if not stack.version(name).within(versions):
                raise NotApplicable(f"it needs {name} {versions}, and the stack has {stack.version(name)}")
        if conflicts := conflicts_in(stack, self._artifacts):
            raise NotApplicable(conflicts)
        self._check_method(stack)
        start = self._start_of_upgrade(stack)
        for capability in scenario.capabilities:
            if capability not in self._backend.capabilities:
                raise LacksCapability(f"the {self._backend.name} backend cannot {capability}")
        return self._set_up(stack), self._set_up(start)

    def _set_up(self, stack: Stack) -> Stack:
        """A controller refuses gates in its configuration beside those of a flag, so there the flag has to do."""
        settings = {}
        for key, value in evaluated(self._scenario.setup, stack).items():
            name, is_gate, gate = key.partition(".config.featureGates.")
            if not is_gate or value is None or not takes_gates_by_flag(stack.addons[name], self._artifacts):
                settings[key] = value
            elif feature_gates(stack.addons[name], self._artifacts).get(gate) is not value:
                raise NotApplicable(f"it needs {gate}={str(value).lower()}, which {name}'s flag of gates does not set")
        return with_settings(stack, settings)

    def _start_of_upgrade(self, stack: Stack) -> Stack:
        origin = self._scenario.upgrade_from
        if not origin:
            return stack
        name = origin.component
        # The user's own rendering and configuration file belong to the target's version.
        spec = stack.addons[name].model_copy(update={"version": origin.version, "manifests": None, "config_file": None})
        if written := self._target.stack_before():
            before = resolved(written, self._artifacts)
            if name not in before.versions or not before.version(name).within(origin.affected):
                raise NotApplicable(f"it strikes upgrades from {name} {origin.affected}")
            self._check_method(before)
            spec = before.addons[name]
        start = stack.model_copy(update={"addons": stack.addons | {name: spec}})
        if stack.version(name) <= start.version(name):
            raise NotApplicable(f"it is an upgrade from {name} {spec.version}, and the stack has {stack.version(name)}")
        return start

    def _is_affected(self, stack: Stack) -> bool:
        return not self._scenario.affected or any(each.covers(stack) for each in self._scenario.affected)

    def _is_pinned(self, release: str) -> bool:
        """Only a scenario's own choice may be missing quietly: not the user's, nor a tool of every cluster."""
        name, version = release.split()
        component, origin = name.removesuffix("-manifests").removesuffix("-chart"), self._scenario.upgrade_from
        if origin and not self._target.upgrading_from and (component, version) == (origin.component, origin.version):
            return True
        return component in self._scenario.pins and component not in self._fixed

    def _remedies(self, stack: Stack, *, tried: bool) -> tuple[list[RemedyResult], list[Remedy]]:
        remedies = self._scenario.remedies()
        obstacles = {each.name: self._obstacle(each, stack) if tried else "not tried" for each in remedies}
        missing = {each.name: self._missing(each, stack) for each in remedies if not obstacles[each.name]}
        obstacles |= missing
        if not any(each.kind == "cure" and not obstacles[each.name] for each in remedies):
            alone = "no working remedy can follow it here"
            obstacles |= {each.name: obstacles[each.name] or alone for each in remedies if not each.works}
        results = [
            RemedyResult(
                name=each.name,
                documented=each.documented,
                expected_to_work=each.works,
                detail=obstacles[each.name],
                unavailable=bool(missing.get(each.name)),
            )
            for each in remedies
        ]
        return results, [each for each in remedies if not obstacles[each.name]]

    def _obstacle(self, remedy: Remedy, stack: Stack) -> str:
        for name in _versions_in(remedy.upgrade).keys() & self._fixed:
            return f"skipped: it changes the version of {name}, which you fixed"
        for name, versions in remedy.requires.items():
            if not stack.version(name).within(versions):
                return f"skipped: it needs {name} {versions}"
        if KUBERNETES in map(component_of, remedy.upgrade) and Capability.UPGRADE not in self._backend.capabilities:
            return f"skipped: the {self._backend.name} backend cannot {Capability.UPGRADE}"
        return ""

    def _missing(self, remedy: Remedy, stack: Stack) -> str:
        try:
            self._artifacts.get_all(needs_of(with_settings(stack, _versions_in(remedy.upgrade)), self._backend))
        except Unavailable as error:
            return f"skipped: {error}"
        return ""


def _versions_in(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if "." not in key}
