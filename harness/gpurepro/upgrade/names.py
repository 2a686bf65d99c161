"""One name for an object, whether a manifest or a cluster shows it."""

import functools

from gpurepro.addons.registry import known_kinds
from gpurepro.model import Key
from gpurepro.model.kinds import CRON_JOB
from gpurepro.objects import Obj
from gpurepro.replay.loading import cron_job_of


def key_of(obj: Obj) -> Key:
    """The same at every API version, and whether or not the manifest gives a namespace that goes without saying."""
    key = Key.of(obj)
    if (namespaced := _namespaced().get((key.group, key.kind))) is None:
        return key
    return key._replace(namespace=(key.namespace or "default") if namespaced else "")


def label(obj: Obj) -> str:
    """`Job default/train`. The Job that was made from a CronJob goes by the CronJob's name."""
    key = key_of(obj)
    return str(key._replace(kind=CRON_JOB.kind, name=name) if (name := cron_job_of(obj)) else key)


@functools.cache
def _namespaced() -> dict[tuple[str, str], bool]:
    return {kind.group_kind: kind.namespaced for kind in known_kinds().kinds}
