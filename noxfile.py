"""The project's tasks. They share one environment, in .nox/env."""

import fcntl
import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import nox

nox.needs_version = ">=2024.3.2"
nox.options.sessions = ["lint", "tests"]
nox.options.default_venv_backend = "none"

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".nox" / "env"


@nox.session
def scenarios(session: nox.Session) -> None:
    """`gpurepro run`, with the arguments after `--`."""
    _run(session, "gpurepro", "run", *session.posargs, cwd=session.invoked_from)


@nox.session
def matrix(session: nox.Session) -> None:
    """`gpurepro matrix`: by default, the catalogue on each Kubernetes minor to be had."""
    _run(session, "gpurepro", "matrix", *session.posargs, cwd=session.invoked_from)


@nox.session
def tests(session: nox.Session) -> None:
    """The harness's own tests. `-- -m 'not (cluster or long)'` leaves out those that start clusters."""
    _run(session, "pytest", "-n", "6", "--dist", "loadfile", *session.posargs)


@nox.session
def long(session: nox.Session) -> None:
    """The tests that take minutes of clusters, or build more controllers."""
    _run(session, "pytest", "-m", "long", "-n", "3", "--dist", "loadfile", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, mypy, import-linter, and deptry: the declared dependencies are the imported ones."""
    _run(session, "ruff", "check", ".", "nox")
    _run(session, "ruff", "format", "--check", ".", "nox")
    _run(session, "mypy")
    _run(session, "lint-imports")
    _run(session, "deptry", "harness", "scenarios")


@nox.session
def bench(session: nox.Session) -> None:
    """The benchmark. Name parts after `--` to run only those."""
    _run(session, "python", "-m", "bench", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """Write the catalogue's pages and the API's reference from the code."""
    _run(session, "python", "docs/generate.py")


def _run(session: nox.Session, program: str, *arguments: str, cwd: str | Path = ROOT) -> None:
    """Unlike `session.run`, keeps the exit code, and lets the program finish its own clean-up after Ctrl-C."""
    ENVIRONMENT.parent.mkdir(exist_ok=True)
    with (ENVIRONMENT.parent / "env.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _prepare(session)
    path = f"{ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}"
    # uv installs no bytecode, so where an image forbids saving it, every process would compile all its imports.
    env = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    child = subprocess.Popen([ENVIRONMENT / "bin" / program, *arguments], cwd=cwd, env=env)
    handlers = {
        n: signal.signal(n, lambda number, _: child.send_signal(number)) for n in (signal.SIGINT, signal.SIGTERM)
    }
    code = child.wait()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    if code:
        sys.exit(code if code > 0 else 128 - code)


def _prepare(session: nox.Session) -> None:
    inputs = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted, stamp = hashlib.sha256(inputs + bytes(ROOT)).hexdigest(), ENVIRONMENT / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    session.log("Installing gpurepro and its tools into .nox/env")
    python, packages = ENVIRONMENT / "bin" / "python", ["-c", "constraints.txt", "-e", ".[dev]"]
    if subprocess.run([sys.executable, "-c", "import uv"], capture_output=True).returncode == 0:
        uv = [sys.executable, "-m", "uv", "--quiet"]
        steps = [[*uv, "venv", "--clear", "-p", sys.executable, ENVIRONMENT], [*uv, "pip", "install", "-p", python]]
    else:  # the user's own nox, without uv
        steps = [[sys.executable, "-m", "venv", "--clear", ENVIRONMENT], [python, "-m", "pip", "install", "--quiet"]]
    if subprocess.run(steps[0]).returncode or subprocess.run([*steps[1], *packages]).returncode:
        sys.exit(3)  # no answer, which nox's own 1 would not say
    stamp.write_text(wanted)
