"""The steps of one item, shown as they pass and kept for the report."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gpurepro.artifacts.progress import say
from gpurepro.cluster.redaction import redacted
from gpurepro.results import Phase, Step

_SHOWN_CHARACTERS = 150


class Timeline:
    def __init__(self, label: str) -> None:
        self.steps: list[Step] = []
        self.phase: Phase = "cluster"
        self.secrets: set[str] = set()
        self._label = label
        self._began = time.monotonic()

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._began, 1)

    @contextmanager
    def paused(self) -> Iterator[None]:
        since = time.monotonic()
        yield
        self._began += time.monotonic() - since

    def add(self, phase: Phase, text: str) -> None:
        self.phase, text = phase, redacted(text, self.secrets)
        self.steps.append(Step(at=self.seconds, phase=phase, text=text))
        line = " ".join(text.split())
        shown = line if len(line) <= _SHOWN_CHARACTERS else f"{line[: _SHOWN_CHARACTERS - 3]}..."
        say(f"{self._label:<40} {self.seconds:5.1f}s  {phase:<9} {shown}")

    def reminder(self) -> str:
        """A line to show while a step takes long. It is not kept."""
        doing = " ".join(self.steps[-1].text.split())[:80] if self.steps else ""
        return f"{self._label:<40} {self.seconds:5.1f}s  {self.phase:<9} still at work{doing and f', since: {doing}'}"

    def note(self, text: str) -> None:
        self.add(self.phase, text)

    def as_text(self) -> str:
        return "".join(f"{step.at:6.1f}s  {step.phase:<9} {step.text}\n" for step in self.steps)
