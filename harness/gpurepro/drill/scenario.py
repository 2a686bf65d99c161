"""The base of the scenarios that a drill writes."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

from gpurepro.addons.registry import components, installer_of
from gpurepro.drill.clusters import begin_on
from gpurepro.errors import GpureproError
from gpurepro.experiment import Experiment, Outcome
from gpurepro.experiment.comparing import aspect_at
from gpurepro.experiment.history import Round, TroubleKind
from gpurepro.experiment.rules import violations_at
from gpurepro.kube.waiting import Observation, absent, occurred, seen
from gpurepro.model.operations import Step
from gpurepro.replay.loading import load_manifests
from gpurepro.scenario import Affected, Scenario
from gpurepro.stack import KUBERNETES, Stack
from gpurepro.stack.model import RealNode

MANIFESTS = "manifests.yaml"


@dataclass(frozen=True)
class Broken:
    """A rule that does not hold for an object after the last step."""

    rule: str
    object: str
    aspect: str
    until_a_timer: bool = False

    def failure_in(self, round_: Round) -> str:
        found = (each for each in violations_at(round_) if (each.rule, each.object) == (self.rule, self.object))
        like = (each for each in found if each.aspect == self.aspect and each.is_early <= self.until_a_timer)
        return next((f"{self.object}: {each.seen}" for each in like), "")

    def health_in(self, round_: Round) -> str:
        return "" if self.failure_in(round_) else f"the rule {self.rule} holds for {self.object}"


@dataclass(frozen=True)
class Unlike:
    """An aspect of an object that is one thing on this stack, and another on the stack that it was compared with."""

    object: str
    aspect: str
    here: str
    there: str
    until_a_timer: bool = False

    def failure_in(self, round_: Round) -> str:
        return self._if_it_is(self.here, round_)

    def health_in(self, round_: Round) -> str:
        return self._if_it_is(self.there, round_)

    def _if_it_is(self, value: str, round_: Round) -> str:
        values = aspect_at(round_, self.object, self.aspect, early=self.until_a_timer)
        return f"{self.object}: {value}" if value in values else ""


@dataclass(frozen=True)
class _AsDrilled(Affected):
    """A drill tells only of the releases that it ran together, and not which of them is at fault."""

    releases: tuple[tuple[str, str], ...] = ()

    def covers(self, stack: Stack) -> bool:
        return all(stack.versions.get(name) == version for name, version in self.releases)

    def __str__(self) -> str:
        return " with ".join(f"{name} {version}" for name, version in self.releases)


def component(name: str) -> Any:
    """For `needs`: an add-on by its key in a stack file, whoever provides it."""
    installer_of(name)
    return SimpleNamespace(ADDON=components()[name])


class DrillScenario(Scenario):
    """It applies the manifests beside its file, takes the steps, and asks what a drill asked."""

    steps: ClassVar[Sequence[Step]] = ()
    watched: ClassVar[Broken | Unlike]
    real_gpus: ClassVar[Mapping[str, object]] = {}
    """As a stack file's `realNode`."""
    modelled = ("A pod's failure, end or stall is written to its status, as a kubelet would.",)
    hold_seconds = 10

    _experiment: Experiment | None = None

    def __init_subclass__(cls) -> None:
        if KUBERNETES in cls.pins and not cls.affected:
            cls.affected = (_AsDrilled(KUBERNETES, f"=={cls.pins[KUBERNETES]}", releases=tuple(cls.pins.items())),)

    def arrange(self) -> None:
        if self.real_gpus:
            node = RealNode.model_validate(self.real_gpus)
            self.cluster.stack = self.cluster.stack.model_copy(update={"real_node": node})
            self.cluster.restart_kubelet(topology_policy=node.topology_manager_policy)
            self.cluster.offer_gpus(node)

    def trigger(self) -> None:
        own = load_manifests([Path(inspect.getfile(type(self))).with_name(MANIFESTS)], self.cluster.artifacts)
        experiment = begin_on(self.cluster, own.objects, self.note).experiment
        if self.steps and not experiment.history.trouble:
            experiment.perform(self.steps)
        if (trouble := experiment.history.trouble) and trouble.kind is TroubleKind.NO_ANSWER:
            raise GpureproError(trouble.text)
        if self.steps and experiment.history.acts[0].outcome is Outcome.SKIPPED:
            raise GpureproError(f"there was nothing to take this step on: {self.steps[0]}")
        if self.watched.until_a_timer and experiment.history.rounds[-1].moments[-1].missed_a_timer:
            raise GpureproError("this machine is too slow: the timer fired before the cluster had come to rest")
        self._experiment = experiment

    def symptom(self) -> Observation:
        """What the drill saw."""
        if not self._experiment:
            return absent("nothing has been applied")
        is_past = self.watched.until_a_timer or self._experiment.history.trouble
        if failure := self.watched.failure_in(self._now(self._experiment)):
            return occurred(failure) if is_past else seen(failure)
        return absent("it is not as the drill saw it")

    def healthy(self) -> Observation:
        health = self.watched.health_in(self._now(self._experiment)) if self._experiment else ""
        return Observation(bool(health), health or "it is not as it should be")

    def _now(self, experiment: Experiment) -> Round:
        if not experiment.history.trouble:
            experiment.look()
        return experiment.history.rounds[-1]
