"""What Argo CD says of the Application. Each `because` is a regular expression."""

import re

from gpurepro.addons.argocd.application import NAME, current, head
from gpurepro.install.base import ClusterAccess
from gpurepro.kube.waiting import Observation
from gpurepro.objects import Obj, dig, name_of


def synced(cluster: ClusterAccess) -> Observation:
    """To the newest commit."""
    app = current(cluster)
    return Observation(_compared(app) == ("Synced", head(cluster)), summary(app))


def retrying(cluster: ClusterAccess, because: str) -> Observation:
    app = _between_attempts(cluster)
    return Observation(_phase(app) == "Running" and _failed_with(app, because), summary(app))


def gave_up(cluster: ClusterAccess, because: str) -> Observation:
    app = _between_attempts(cluster)
    stuck = _phase(app) == "Failed" and _compared(app)[0] != "Synced"
    return Observation(stuck and _failed_with(app, because), summary(app))


def drifts(cluster: ClusterAccess, resource: str) -> Observation:
    """Only this resource, such as `ClusterQueue/team`, differs from a commit that was synced and then healed.

    Any Application is briefly OutOfSync after a first sync, so it takes the second to show that syncing does not help.
    """
    app, newest = _between_attempts(cluster), head(cluster)
    state = dig(app, "status", "operationState")
    healed = dig(state, "operation", "sync", "autoHealAttemptsCount", default=0) > 0
    applied = _phase(app) == "Succeeded" and dig(state, "syncResult", "revision") == newest
    differs = _compared(app) == ("OutOfSync", newest) and _out_of_sync(app) == [resource]
    return Observation(healed and applied and differs, summary(app))


def self_heals(cluster: ClusterAccess) -> Observation:
    on = dig(current(cluster), "spec", "syncPolicy", "automated", "selfHeal", default=False)
    return Observation(on, f"selfHeal is {'on' if on else 'off'}")


def summary(app: Obj) -> str:
    if not app:
        return f"there is no Application {NAME}"
    status, revision = _compared(app)
    resources = ", ".join(_out_of_sync(app))
    text = f"Application {name_of(app)} is {status}" + (revision and f" at {revision[:7]}")
    text += resources and f" ({resources})"
    if _phase(app):
        return f"{text}; sync {_phase(app)}: {_message(app)}"
    return "; ".join([text, *(each["message"] for each in dig(app, "status", "conditions", default=[]))])


def _between_attempts(cluster: ClusterAccess) -> Obj:
    """Each attempt first wipes the result of the one before, which must not be taken for a recovery."""
    app: Obj = {}

    def at_rest() -> Observation:
        nonlocal app
        app = current(cluster)
        under_way = _phase(app) == "Running" and not dig(app, "status", "operationState", "finishedAt")
        wiped = "operation" in app and not _phase(app)
        return Observation(not under_way and not wiped, summary(app))

    cluster.wait_for(at_rest, "Argo CD to finish a sync attempt")
    return app


def _compared(app: Obj) -> tuple[str, str]:
    comparison = dig(app, "status", "sync", default={})
    return comparison.get("status") or "not yet compared", comparison.get("revision", "")


def _out_of_sync(app: Obj) -> list[str]:
    resources = dig(app, "status", "resources", default=[])
    return [f"{each['kind']}/{each['name']}" for each in resources if each.get("status") == "OutOfSync"]


def _phase(app: Obj) -> str:
    return str(dig(app, "status", "operationState", "phase", default=""))


def _message(app: Obj) -> str:
    return str(dig(app, "status", "operationState", "message", default=""))


def _failed_with(app: Obj, because: str) -> bool:
    return bool(re.search(because, _message(app)))
