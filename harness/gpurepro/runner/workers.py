"""pytest's workers: how many a machine runs at once, and when they end."""

import os
import threading
import time

from gpurepro.errors import Exit

_CLUSTERS_A_CORE = 6
_GIB_A_CLUSTER = 1.5
_MOST = 16


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_workers(a_core: int = _CLUSTERS_A_CORE) -> int:
    """A cluster waits for most of its life, so there are more workers than cores, as far as memory allows."""
    import psutil

    in_memory = int(psutil.virtual_memory().available / 2**30 / _GIB_A_CLUSTER)
    return max(1, min(a_core * usable_cores(), in_memory, _MOST))


def exit_with_parent() -> None:
    """xdist lets the worker of a killed controller go on, and its cluster with it."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(Exit.NO_ANSWER)

    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()
