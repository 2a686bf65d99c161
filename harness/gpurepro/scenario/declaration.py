"""The scenario class: all but its steps can be read without running it."""

import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar, Literal

from gpurepro.addons.registry import installers
from gpurepro.backends.base import Capability
from gpurepro.cluster import Cluster
from gpurepro.install.base import Installer
from gpurepro.install.gates import feature_gates
from gpurepro.kube.waiting import REACT_SECONDS, Check, Observation
from gpurepro.scenario.pages import Page
from gpurepro.scenario.remedies import Remedy
from gpurepro.signs import Sign
from gpurepro.stack import KUBERNETES, NodePool, Settings, Stack


@dataclass(frozen=True)
class Affected:
    """Releases that have a bug, such as `Affected("kubernetes", ">=1.32,<1.34.2")`. Backports take one each."""

    component: str
    versions: str
    if_gate_off: str | tuple[str, ...] = ""
    """A feature gate of that component that is on by default in these releases, or several that must all be off."""
    unless_gate_on: str = ""
    """One that is off by default."""
    method: Literal["helm", "manifests", None] = None
    unless_gate_off: str = ""
    """One that is on by default, and brings the bug."""
    if_gate_on: str = ""
    """One that is off by default, and brings the bug."""

    @property
    def gates_to_set(self) -> dict[str, bool]:
        """What must be set against its default for the bug to strike."""
        off = (self.if_gate_off,) if isinstance(self.if_gate_off, str) else self.if_gate_off
        return {gate: gate == self.if_gate_on for gate in (*off, self.if_gate_on) if gate}

    def covers(self, stack: Stack) -> bool:
        if not stack.version(self.component).within(self.versions):
            return False
        gates = self._gates(stack) if self.gates_to_set or self.unless_gate_on or self.unless_gate_off else {}
        return (
            all(gates.get(gate) is on for gate, on in self.gates_to_set.items())
            and not gates.get(self.unless_gate_on)
            and gates.get(self.unless_gate_off) is not False
            and (not self.method or stack.addons[self.component].method == self.method)
        )

    def _gates(self, stack: Stack) -> dict[str, bool]:
        if self.component == KUBERNETES:
            return stack.kubernetes.feature_gates
        return feature_gates(stack.addons[self.component])

    def __str__(self) -> str:
        gates = " and ".join(f"{gate} {'on' if on else 'off'}" for gate, on in self.gates_to_set.items())
        return (
            f"{self.component} {self.versions.replace(',', ', ')}"
            + (f" with {gates}" if gates else "")
            + (f" unless {self.unless_gate_on} is on" if self.unless_gate_on else "")
            + (f" unless {self.unless_gate_off} is off" if self.unless_gate_off else "")
            + (f" installed by {self.method}" if self.method else "")
        )


@dataclass(frozen=True)
class UpgradeFrom:
    """Where an upgrade failure begins. The stack's version of the component is the target."""

    component: str
    version: str
    affected: str
    """The range of starting versions that meet the failure."""


class Scenario(ABC):
    """One documented failure. The docstring's first line is its title, and the rest is its cause."""

    id: ClassVar[str]
    source: ClassVar[Page]
    needs: ClassVar[Sequence[ModuleType]] = ()
    signs: ClassVar[Sequence[Sign]] = ()
    """How `diagnose` knows it, with the static methods that are decorated with `sign`. Any one is enough."""
    leads_to: ClassVar[Sequence[str]] = ()
    """The causes that `diagnose` gives a workload with this failure. A finding is set aside where it has another."""

    confirm: ClassVar[Sequence[str]] = ()
    """Commands that show the failure, each with an optional `# comment`."""
    corrections: ClassVar[Sequence[str]] = ()
    """What the source gets wrong, besides its wrong remedies."""
    modelled: ClassVar[Sequence[str]] = ()
    """The parts of the cause that no real component plays."""
    not_yet_run: ClassVar[str] = ""
    """Why it has never run on a release."""

    affected: ClassVar[Sequence[Affected]] = ()
    """Any of these makes it a `bug`. With none it is a `misconfiguration`, which any version has."""
    requires: ClassVar[Mapping[str, str]] = {}
    """Version ranges outside which the feature does not exist."""
    pins: ClassVar[Settings] = {}
    setup: ClassVar[Settings] = {}
    """A value may be a function of the stack."""
    upgrade_from: ClassVar[UpgradeFrom | None] = None
    nodes: ClassVar[Sequence[NodePool] | None] = None
    real_node: ClassVar[bool] = False
    capabilities: ClassVar[Sequence[Capability]] = ()

    attempts: ClassVar[int] = 1
    """More than one makes it racy: the trigger is repeated until it hits."""
    heals_itself: ClassVar[bool] = False
    """The failure ends with no remedy. One that only waits is then reported as that."""
    hold_seconds: ClassVar[float] = 2
    """How long the symptom must last, at the least. Raise it where a fixed release rests in the same state."""
    quiet_seconds: ClassVar[float] = 5
    """How long health must last, at the least, after the trigger or a remedy."""
    deadline_seconds: ClassVar[float] = REACT_SECONDS

    def __init__(self, cluster: Cluster, target: Stack, note: Callable[[str], None]) -> None:
        self.cluster = cluster
        self.target = target
        """The stack that an upgrade failure's trigger moves to."""
        self.note = note
        """Adds a line to the timeline."""

    def arrange(self) -> None:  # noqa: B027
        """Sets up all that is there before the failure."""

    @abstractmethod
    def trigger(self) -> None: ...

    @abstractmethod
    def symptom(self) -> Observation:
        """It is also called before the trigger. Its docstring describes the symptom in the runbook."""

    @abstractmethod
    def healthy(self) -> Observation: ...

    def processed(self) -> AbstractContextManager[Check]:
        """Proof that the controllers have done all that they will. By default, that the cluster is at rest."""
        return self.cluster.rest()

    def expect(self, check: Check, what: str) -> None:
        """Waits for something that the page describes on the way, and records it."""
        self.note(self.cluster.wait_for(check, what, self.deadline_seconds).text)

    @classmethod
    def all_signs(cls) -> list[Sign]:
        return [*cls.signs, *(member for member in cls._members().values() if isinstance(member, Sign))]

    @classmethod
    def _members(cls) -> dict[str, object]:
        return {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}

    @classmethod
    def title(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or cls.id).partition("\n")[0].removesuffix(".")

    @classmethod
    def cause(cls) -> str:
        return " ".join((cls.__doc__ or "").strip().partition("\n")[2].split())

    @classmethod
    def category(cls) -> Literal["bug", "misconfiguration"]:
        return "bug" if cls.affected else "misconfiguration"

    @classmethod
    def needed_addons(cls) -> list[Installer]:
        return installers(cls.addon_names())

    @classmethod
    def addon_names(cls) -> list[str]:
        return [module.ADDON.name for module in cls.needs]

    @classmethod
    def remedies(cls) -> list[Remedy]:
        marked = {name: getattr(member, "remedy", None) for name, member in cls._members().items()}
        return [dataclasses.replace(each, method=name) for name, each in marked.items() if isinstance(each, Remedy)]
