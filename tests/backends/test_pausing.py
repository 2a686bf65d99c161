"""A pause is in effect when it returns, or it is an error."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from gpurepro.backends.supervisor.pausing import pause
from gpurepro.kube.waiting import Observation, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the supervisor runs on Linux alone")

# A thread heeds no SIGSTOP until the child that it spawns has started, and this child first waits at a pipe.
SLOW_TO_STOP = """
import os, sys, threading
threading.Thread(target=threading.Event().wait).start()
os.posix_spawn(sys.executable, ["python", "-c", ""], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, sys.argv[1], 0, 0)])
"""


@pytest.fixture
def held(tmp_path):
    """A process of two threads that cannot stop yet, and what lets it."""
    gate, program = tmp_path / "gate", tmp_path / "a) T (b"  # /proc shows the name just before the state
    os.mkfifo(gate)
    program.symlink_to(sys.executable)
    with subprocess.Popen([sys.executable, "-c", SLOW_TO_STOP, gate], executable=program) as process:
        children = psutil.Process(process.pid).children
        try:
            wait_until(lambda: Observation(bool(children()), "no child"), "a child", guard=lambda: None, timeout=60)
            yield process.pid, lambda: gate.write_text("")
        finally:
            for each in (*children(), process):
                each.kill()


def test_it_returns_only_when_every_thread_has_stopped(held):
    pid, let_go = held
    later = threading.Timer(0.2, let_go)
    later.daemon = True  # after a failure nothing reads the pipe
    later.start()
    pause(pid)
    threads = Path(f"/proc/{pid}/task").iterdir()
    assert ["State:\tT" in (each / "status").read_text() for each in threads] == [True, True]


def test_a_process_that_does_not_stop_is_an_error(held):
    pid, _ = held
    with pytest.raises(TimeoutError, match=r"had not stopped after 0\.1 s"):
        pause(pid, timeout=0.1)
