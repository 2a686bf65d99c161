"""How many clusters a machine runs at once."""

import os

_CLUSTERS_A_CORE = 6
_GIB_A_CLUSTER = 1.5
_MOST = 16


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_workers() -> int:
    """A cluster waits for most of its life, so there are more workers than cores, as far as memory allows."""
    import psutil

    in_memory = int(psutil.virtual_memory().available / 2**30 / _GIB_A_CLUSTER)
    return max(1, min(_CLUSTERS_A_CORE * usable_cores(), in_memory, _MOST))
