"""What a component tells `capture`. Its `Component.capture` points to an instance of `CaptureHooks`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from gpurepro.capturing.controllers import ControllerRules, Installation, Release
from gpurepro.capturing.family import Family
from gpurepro.capturing.inventory import Inventory
from gpurepro.capturing.rules import Rule
from gpurepro.capturing.shown import Shown
from gpurepro.dump import Dump
from gpurepro.model import Key, Kind
from gpurepro.objects import Obj

Fields = Mapping[str, Rule]
"""What may be kept of an object, beside its `metadata`."""


@dataclass(frozen=True)
class Admission:
    """Where a piece of work stands with a queue."""

    reserved: bool
    """Some of it holds quota."""
    whole: bool
    """All of it does."""
    since: str = ""
    """When it got the quota."""
    runs: bool = False
    """As far as the queue knows. This counts only where the dump shows no pod."""
    left_out: str = ""
    """Why a replay cannot have it."""
    annotations: Mapping[str, str] = field(default_factory=dict)
    """For the replay. No rule checks them."""


class CaptureHooks:
    """Every member is optional. What no rule names stays out of a capture.

    The functions get customers' objects, in which any field may be missing or of another shape, and must change none.
    """

    # What may be kept

    workloads: ClassVar[Mapping[Kind, Fields]] = {}
    """A kind of workload that is not here keeps its pod templates, and the names, numbers and switches beside them."""
    surroundings: ClassVar[Mapping[Kind, Fields]] = {}
    """Its other kinds that are replayed, in the order of creating."""
    dependencies: ClassVar[Mapping[Kind, Fields]] = {}
    """The same, but only the objects that `references` leads to."""
    annotations: ClassVar[Mapping[str, Rule]] = {}
    """On any object or template."""
    controller: ClassVar[ControllerRules | None] = ControllerRules()
    """None if its settings are not those of a controller's Deployment."""
    shown: ClassVar[Shown | None] = None
    """In evidence and messages, which hold more than a replay needs."""

    # Labels. One is kept if something captured selects it, or a component reads it.

    label_fields: ClassVar[Sequence[str]] = ()
    """Its fields that select by a mapping of labels, as `nodeSelector` does."""
    key_fields: ClassVar[Sequence[str]] = ()
    """Its fields and annotations that name labels' keys, as `topologyKey` does."""
    added_labels = ""
    """A pattern for the labels that it adds itself, which are never kept."""

    def labels_read(self, objects: Sequence[Obj], *, installed: bool) -> Iterable[str]:
        return ()

    # Its installation

    own_names = ""
    """A pattern that is found in the names of its own workloads, besides `NAME-controller-manager`."""

    def api_versions(self, dump: Dump) -> Mapping[str, str]:
        """By kind, for objects that show none, where it is not the version that the component declares."""
        return {}

    def releases(self, chart: str, inventory: Inventory) -> Iterable[Release]:
        """If it installs Helm charts, what it declares of that one."""
        return ()

    def configure(self, installation: Installation, objects: Sequence[Obj], inventory: Inventory) -> None:
        """Completes its section of the stack file, once the objects are chosen."""

    # Work, of any kind

    records: ClassVar[Sequence[Kind]] = ()
    """The kinds in which it keeps account of others' work."""

    def record_of(self, obj: Obj, inventory: Inventory) -> Key | None:
        """The record that holds an object which has no owner."""
        return None

    def is_queued(self, obj: Obj) -> bool:
        return False

    def admission(self, family: Family, inventory: Inventory) -> Admission | None:
        """None if it keeps no account of that work."""
        return None

    def restored(self, workload: Obj, family: Family, inventory: Inventory) -> Obj:
        """The workload as the replay needs it, without what this component wrote in it. The rules come afterwards."""
        return workload

    def stand_ins(self, family: Family) -> list[Obj]:
        """Nameless Jobs for work whose kind cannot be replayed, if it knows better than the pods do."""
        return []

    # Other objects

    def references(self, obj: Obj) -> Iterable[Key]:
        """What a captured object of any kind names of this component's."""
        return ()

    def implied(self, inventory: Inventory) -> Iterable[Obj]:
        """Objects that the dump lacks, and shows to exist."""
        return ()

    def for_replay(self, kept: Obj, original: Obj, inventory: Inventory) -> Obj:
        """One of its `surroundings` or `dependencies`, after the rules."""
        return kept

    def loss_in(self, obj: Obj) -> str:
        """What a rehearsal misses for want of an object of its kinds that is not replayed."""
        return ""
