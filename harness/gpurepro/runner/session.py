"""All that happens before the first cluster starts: choosing a backend, fetching, and planning."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gpurepro.artifacts.progress import say
from gpurepro.backends.base import Backend
from gpurepro.backends.choice import backend_named, check_choice, working_backend
from gpurepro.cluster.folders import clear_abandoned
from gpurepro.errors import Unavailable
from gpurepro.runner.accepting import acceptance_of
from gpurepro.runner.plan import Plan, Planner
from gpurepro.runner.request import Request, Target
from gpurepro.runner.trial import Trial
from gpurepro.scenario.declaration import Scenario
from gpurepro.stack import Stack

if TYPE_CHECKING:
    from gpurepro.replay import OwnManifests, Prepared


class Session:
    def __init__(self, request: Request, memory: dict[str, Any] | None = None) -> None:
        """Raises BadInput. `memory` is another process's, so that the two agree on versions and on the backend."""
        self.request = request
        self.artifacts = request.artifacts()
        self._backend: type[Backend] | None = None
        if memory:
            self.artifacts.missing, self.artifacts.resolved = memory["missing"], memory["resolved"]
            self._backend = backend_named(memory["backend"]) if memory["backend"] else None
            return
        check_choice(request.backend, self.artifacts)
        for target in request.targets:
            target.check(self.artifacts)

    @property
    def memory(self) -> dict[str, Any]:
        backend = self._backend and self._backend.name
        return {"missing": self.artifacts.missing, "resolved": self.artifacts.resolved, "backend": backend}

    @property
    def backend(self) -> type[Backend]:
        if self._backend is None:
            try:
                self._backend = working_backend(self.request.backend, self.artifacts)
            except Unavailable:
                # What the probe lacks, the scenarios lack too, and planning names all that is missing.
                self._backend = backend_named("kwok" if self.request.backend == "auto" else self.request.backend)
                return self._backend
            if self.request.backend == "auto":
                say(f"Backend: {self._backend.name}, the first that works here")
            clear_abandoned(self.artifacts)
        return self._backend

    def prepare(self, stack: Stack, manifests: "OwnManifests | None" = None) -> "Prepared":
        """For a replay. Bad manifests are refused before a backend is tried, which may fetch."""
        from gpurepro.replay import load_manifests, prepare, with_fitting_nodes

        own = manifests or load_manifests(stack.manifests, self.artifacts)
        return prepare(with_fitting_nodes(stack, own), self.backend, self.artifacts, own)

    def plans(self, scenarios: Sequence[type[Scenario]]) -> list[Plan]:
        symptom_only = self.request.symptom_only
        pairs = [(scenario, target) for scenario in scenarios for target in self.request.targets]
        planners = [Planner(scenario, target, self.backend, self.artifacts) for scenario, target in pairs]
        self.artifacts.prefetch(*(each.needs(symptom_only=symptom_only) for each in planners))
        plans = [planner.plan(symptom_only=symptom_only) for planner in planners]
        for plan, (scenario, target) in zip(plans, pairs, strict=True):
            plan.blank = plan.blank.model_copy(update=self._asked_of(scenario, target))
        return plans

    def _asked_of(self, scenario: type[Scenario], target: Target) -> dict[str, Any]:
        """Each row carries what it is held to, so that it is judged alike alone, in its run and in a merge."""
        stack = None if self.request.symptom_only else target.user_stack()
        return {
            "explore": self.request.explore_command(scenario.id, target),
            "named": scenario.id in self.request.named,
            "own_stack": stack is not None,
            "accept": acceptance_of(scenario.id, stack) if stack and scenario.affected else None,
        }

    def trials(self, scenario: type[Scenario]) -> list[Trial]:
        return [
            Trial(plan, remedy, plan.blank.model_copy(update={"repetition": repetition}))
            for plan in self.plans([scenario])
            for repetition in range(1, self.request.repeat + 1)
            for remedy in plan.trials
        ]
