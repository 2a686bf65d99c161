"""Settings that only put a rollout off. A rehearsal asks how it ends."""

from gpurepro.model.fields import number
from gpurepro.model.kinds import DAEMON_SET, DEPLOYMENT, STATEFUL_SET, Kind
from gpurepro.objects import Obj, dig, merged
from gpurepro.upgrade.names import label

_DEFAULT_PROGRESS_DEADLINE_SECONDS = 600


def without_delays(obj: Obj, modelled: list[str]) -> Obj:
    kind = Kind.of(obj)
    if kind == DEPLOYMENT and dig(obj, "spec", "paused") is True:
        modelled.append(f"{label(obj)} is not paused, as on the day that it is resumed")
        obj = merged(obj, {"spec": {"paused": None}})
    seconds = number(obj, "spec", "minReadySeconds")
    deadline = number(obj, "spec", "progressDeadlineSeconds", default=_DEFAULT_PROGRESS_DEADLINE_SECONDS)
    is_refused = kind == DEPLOYMENT and seconds >= deadline
    if kind in (DEPLOYMENT, STATEFUL_SET, DAEMON_SET) and seconds > 1 and not is_refused:
        modelled.append(f"{label(obj)} has a minReadySeconds of 1")
        obj = merged(obj, {"spec": {"minReadySeconds": 1}})
    return obj
