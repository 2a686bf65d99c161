"""What the steps of a rehearsal saw. The rules read this, and never a cluster."""

import json
from enum import StrEnum

from pydantic import BaseModel, field_serializer, field_validator

from gpurepro import experiment
from gpurepro.causes.words import Cause
from gpurepro.model import State
from gpurepro.results.model import Record
from gpurepro.results.rehearsal import Action, ChangedDefault
from gpurepro.upgrade.findings import Finding

QUEUEING = frozenset({Cause.QUOTA_IN_USE, Cause.QUEUE_ORDER})
"""It waits in a queue that can admit it."""
NO_ROOM = QUEUEING | {
    Cause.NO_CAPACITY,
    Cause.FRAGMENTATION,
    Cause.TOPOLOGY_NO_FIT,
    Cause.NAMESPACE_QUOTA,
    Cause.EVICTED,
    Cause.POD_AFFINITY,
}
"""It may run once others are gone."""


class PodSeen(Record):
    name: str
    uid: str
    node: str = ""
    restarts: int = 0


class WorkloadSeen(Record):
    uid: str
    state: State
    wanted: int
    """Pods."""
    pods: tuple[PodSeen, ...] = ()
    """Those that have not ended."""
    outdated: bool = False
    """Its controller has yet to replace some pods of an earlier template."""
    cause: Cause | None = None
    why: str = ""
    timer: str = ""
    """What a controller will do to it later, unasked."""
    has_deadline: bool = False

    @property
    def placed(self) -> list[PodSeen]:
        return [pod for pod in self.pods if pod.node]

    @property
    def is_whole(self) -> bool:
        """It runs, and no rollout is under way."""
        return self.state is State.RUNNING and not self.outdated and len(self.placed) == len(self.pods)

    def lost_by(self, later: "WorkloadSeen | None") -> tuple[str, ...]:
        """The pods that had a node, and have since been replaced or restarted."""
        kept = {(pod.uid, pod.restarts) for pod in later.pods} if later else set()
        return tuple(sorted(pod.name for pod in self.placed if (pod.uid, pod.restarts) not in kept))


class StoredVersions(Record):
    stored: tuple[str, ...]
    served: tuple[str, ...]
    storage: str


class Breach(Record):
    """Of one of the drills' rules, with nothing done to provoke it."""

    rule: str
    what: str
    seen: str


class Asked(StrEnum):
    """What a change of manifests asks of one object."""

    ADD = "add"
    ROLL = "roll"
    SCALE = "scale"
    STOP = "stop"
    """It is to have no pods: none are asked for, or it is suspended."""
    PRUNE = "prune"


class Moment(Record):
    step: str
    asked: dict[str, Asked] = {}
    """By that step."""
    unrest: str = ""
    """Why the cluster was not at rest, if it was not."""
    workloads: dict[str, WorkloadSeen] = {}
    objects: dict[str, str] = {}
    """The uids of the user's other objects, and of every CRD."""
    unreadable: dict[str, str] = {}
    endpoints: dict[str, int] = {}
    """The ready pods behind each Service that has a selector."""
    definitions: dict[str, StoredVersions] = {}
    breaches: tuple[Breach, ...] = ()


class Refusal(Record):
    """Of a drain, at rest."""

    node: str
    pod: str
    workload: str
    budgets: tuple[str, ...] = ()
    message: str
    timer: str = ""


class Drains(BaseModel):
    before: Moment
    after: Moment | None = None
    nodes: int = 0
    evictions: dict[str, int] = {}
    refusals: list[Refusal] = []


class Turns(Record):
    """Which workloads run when each gets the cluster to itself."""

    ran: frozenset[str] = frozenset()
    never: dict[str, WorkloadSeen] = {}


class DrillRun(BaseModel):
    history: experiment.History
    left_out: list[str] = []
    """The exercises that it could not get to."""

    @field_serializer("history")
    def _compact(self, history: experiment.History) -> object:
        return json.loads(experiment.history_text(history))

    @field_validator("history", mode="before")
    @classmethod
    def _read(cls, saved: object) -> object:
        return experiment.read_history(json.dumps(saved)) if isinstance(saved, dict) else saved


class Drills(BaseModel):
    subject: DrillRun
    control: DrillRun | None = None
    names: dict[str, str] = {}
    """What a rehearsal calls a workload, where the drills call it otherwise."""
    changes_manifests: bool = False
    adds_demand: bool = False
    tightens_namespaces: bool = False
    yet_to_grow: frozenset[str] = frozenset()
    """Workloads whose pods are to be larger, and are replaced only once they are deleted."""
    with_new_strategy: frozenset[str] = frozenset()


class WayBack(BaseModel):
    before: Moment
    after: Moment | None = None
    failure: str | None = None
    no_answer: str = ""
    noted: list[Finding] = []


class History(BaseModel):
    moments: list[Moment] = []
    """FROM at rest, and then after each step of the upgrade and after TO's manifests."""
    failure: str | None = None
    noted: list[Finding] = []
    """What needs no comparison, such as a refusal, and what was judged from the files before any cluster."""
    advice: list[Action] = []
    changed_defaults: list[ChangedDefault] = []
    deprecations: dict[str, list[str]] = {}
    """The API server's warnings, each with the manifests that drew it."""
    drills: Drills | None = None
    drains: Drains | None = None
    waiting: Turns | None = None
    """Of the work that waited through the upgrade."""
    fresh: Turns | None = None
    control_waiting: Turns | None = None
    control_fresh: Turns | None = None
    idle: frozenset[str] = frozenset()
    """Workloads that ask for no pods in TO. Their fresh copies ask for some."""
    way_back: WayBack | None = None
    no_way_back: str = ""
    nothing_to_drill: bool = False
    nothing_to_undo: bool = False
    modelled: list[str] = []
    edits: list[str] = []
