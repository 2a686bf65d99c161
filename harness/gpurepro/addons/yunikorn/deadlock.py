"""Telling a deadlocked scheduler from a slow or frozen one."""

import json
import time

from gpurepro.addons.yunikorn.cycles import Goroutines, LockCycle, call_chain, parse
from gpurepro.addons.yunikorn.install import INSTALLER
from gpurepro.addons.yunikorn.manifests import HEALTH_CHECK, NAME, PORT
from gpurepro.dump import Goroutine
from gpurepro.errors import GpureproError
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.api import ApiError
from gpurepro.kube.waiting import Observation, absent, seen
from gpurepro.model.kinds import POD
from gpurepro.objects import Obj, dig, uid_of

_GOROUTINES = "/debug/pprof/goroutine"
_STATE_DUMP = "/ws/v1/fullstatedump"
_DUMPS = 3
_SECONDS_BETWEEN_DUMPS = 1
_STATE_DUMP_SECONDS = 3

CONFIRM = (
    "kubectl get pods -A --field-selector status.phase=Pending -o wide  # no node, though they fit",
    f"kubectl -n yunikorn logs deployment/{NAME} -c yunikorn-scheduler-k8s | grep ERROR  # nothing on it",
    f"kubectl -n yunikorn port-forward deployment/{NAME} {PORT} &",
    f"curl localhost:{PORT}{HEALTH_CHECK}  # answers, so no probe restarts the pod",
    f"for n in 1 2 3; do curl -o goroutines-$n.txt 'localhost:{PORT}{_GOROUTINES}?debug=2'; sleep 10; done",
    f"curl -m 30 localhost:{PORT}{_STATE_DUMP}  # times out. Run it last: on 1.5.0 it can cause a deadlock",
)


def goroutine_dump(cluster: ClusterAccess, scheduler: Obj) -> str:
    """Raises if the process is frozen."""
    return cluster.api.from_pod(scheduler, PORT, _GOROUTINES, query={"debug": "2"})


def shows(cluster: ClusterAccess, cycle: LockCycle) -> Observation:
    """One look, which is no proof, but reason enough for a trigger to stop."""
    text = goroutine_dump(cluster, INSTALLER.scheduler(cluster))
    cluster.attach("goroutines-during-trigger.txt", text)
    found = bool(cycle.stuck_in([parse(text)]))
    return Observation(found, f"a goroutine dump has {'the' if found else 'no'} lock cycle")


class Deadlock:
    """Watches for one lock cycle. The first proof of it is kept as evidence, and later dumps must agree with it."""

    def __init__(self, cluster: ClusterAccess, cycle: LockCycle) -> None:
        self._cluster, self._cycle = cluster, cycle
        self._proven_in = ""
        self._proof: list[Goroutines] = []
        self._diagnostics = ""

    def strands(self, name: str) -> Observation:
        """That pod has no node, and the scheduler is deadlocked."""
        pod = self._cluster.api.find(POD, name)
        if not pod or dig(pod, "spec", "nodeName"):
            return absent(f"pod {name} is bound" if pod else f"there is no pod {name}")
        scheduler = INSTALLER.scheduler(self._cluster)
        if uid_of(scheduler) == self._proven_in:
            stuck = self._cycle.stuck_in([*self._proof, parse(goroutine_dump(self._cluster, scheduler))])
        else:
            stuck = self._prove(scheduler)
        if not stuck:
            return absent(f"pod {name} has no node yet, and the scheduler's goroutines stay in no such lock cycle")
        chains = " and ".join(map(_describe, stuck))
        return seen(f"pod {name} has no node; {_DUMPS} dumps in a row have {chains}; {self._diagnostics}")

    def _prove(self, scheduler: Obj) -> list[Goroutine]:
        texts: list[str] = []
        dumps: list[Goroutines] = []
        while len(dumps) < _DUMPS:
            if dumps:
                time.sleep(_SECONDS_BETWEEN_DUMPS)
            texts.append(goroutine_dump(self._cluster, scheduler))
            dumps.append(parse(texts[-1]))
            if not (stuck := self._cycle.stuck_in(dumps)):
                return []
        for number, text in enumerate(texts, 1):
            self._cluster.attach(f"goroutines-{number}.txt", text)
        # Only now: on 1.5.0 a state dump can itself cause a deadlock.
        self._diagnostics = "; ".join(check(scheduler) for check in (self._health, self._errors, self._state_dump))
        self._proven_in, self._proof = uid_of(scheduler), dumps
        return stuck

    def _health(self, scheduler: Obj) -> str:
        answer = self._cluster.api.from_pod(scheduler, PORT, HEALTH_CHECK)
        self._cluster.attach("healthcheck.json", answer)
        return f"the health check says {'healthy' if json.loads(answer)['Healthy'] else 'unhealthy'}"

    def _errors(self, scheduler: Obj) -> str:
        count = self._cluster.api.logs(scheduler).count("\tERROR\t")
        return f"the log has {count or 'no'} ERROR line{'' if count == 1 else 's'}"

    def _state_dump(self, scheduler: Obj) -> str:
        """A timeout could be a slow machine, so the request also has to be seen waiting for a lock."""
        try:
            self._cluster.api.from_pod(scheduler, PORT, _STATE_DUMP, timeout=_STATE_DUMP_SECONDS)
        except ApiError as error:
            if error.status:
                raise
            text = goroutine_dump(self._cluster, scheduler)
            self._cluster.attach("goroutines-during-state-dump.txt", text)
            for each in parse(text):
                if each.within("doStateDump", "sync.(*RWMutex)"):
                    return f"the state dump hangs, in {_describe(each)}"
        raise GpureproError("the goroutine dumps have the lock cycle, yet the state dump waits for no lock")


def _describe(goroutine: Goroutine) -> str:
    return f"goroutine {goroutine.id} at {' < '.join(call_chain(goroutine).split(' < ')[:4])}"
