"""How the kernel schedules the sandbox's processes."""

import ctypes
import os
import struct

_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # few C libraries wrap it
_SLICE_NANOSECONDS = 20_000_000  # from Linux 6.12; older kernels ignore it
_PR_SET_TIMERSLACK = 29


def run_as_batch() -> None:
    """Threads and processes started from here on wait their turn when they wake, and then get a longer one.

    Clusters side by side otherwise spend a fifth of their CPU time interrupting each other. A refusal costs only that.
    """
    if number := _SCHED_SETATTR.get(os.uname().machine):
        layout = struct.Struct("IIQiIQQQ")  # sched_attr: size, policy, flags, nice, priority, runtime, deadline, period
        attributes = layout.pack(layout.size, os.SCHED_BATCH, 0, os.nice(0), 0, _SLICE_NANOSECONDS, 0, 0)
        ctypes.CDLL(None).syscall(ctypes.c_long(number), ctypes.c_long(0), attributes, ctypes.c_long(0))


def coalesce_timers() -> None:
    """Timers of this thread, and of the processes that it starts, may fire a slice late, and so several at a time.

    An idle API server spends half of its CPU time waking up, once a second for each kind that it serves.
    """
    ctypes.CDLL(None).prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(_SLICE_NANOSECONDS))
