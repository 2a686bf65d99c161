"""Figures, and taking them."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

GPUREPRO = (sys.executable, "-m", "gpurepro")


class NoFigure(Exception):
    """What was to be measured went wrong."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: float | None = None
    """The most that it should be."""

    @property
    def met(self) -> bool | None:
        return None if self.target is None else self.value <= self.target

    def __str__(self) -> str:
        verdict = "" if self.target is None else f"target {self.target:g}: {'met' if self.met else 'MISSED'}"
        return f"{self.name:<58} {self.value:>8.2f} {self.unit:<10} {verdict}".rstrip()


@dataclass(frozen=True)
class Finished:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str


def timed(*command: str | Path, env: Mapping[str, str] = {}, accept: tuple[int, ...] = (0,)) -> Finished:
    """A command that went wrong gives no figure."""
    began = time.monotonic()
    with subprocess.Popen(
        command, env=os.environ | dict(env), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        output = "".join(child.stdout or ())
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in accept:
        raise NoFigure(f"{' '.join(map(str, command))} exited {child.returncode}:\n{output[-3000:]}")
    return Finished(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def memory_mib(processes: Iterable[psutil.Process]) -> float:
    """Proportional set size: a page that several processes share counts once. Programs' mapped code is included."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20
