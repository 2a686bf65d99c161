"""What has happened since a moment: how an occurrence is counted from the trigger on. Canaries cause none."""

from dataclasses import dataclass, field

from gpurepro.backends.base import Backend
from gpurepro.install.base import CANARY_PREFIX
from gpurepro.model.kinds import EVENT, POD
from gpurepro.objects import Obj, dig, name_of, uid_of


@dataclass(frozen=True)
class Mark:
    """Timestamps have whole seconds, so a moment is remembered by what existed then."""

    event_counts: dict[str, int] = field(default_factory=dict)
    last_log_lines: dict[str, str] = field(default_factory=dict)
    pods: list[Obj] = field(default_factory=list)

    @classmethod
    def now(cls, backend: Backend) -> "Mark":
        events = {uid_of(event): _count(event) for event in backend.api.list(EVENT)}
        # A log is read only from its end, so offsets shift; its last lines, with their timestamps, do not.
        last_lines = {name: log[-2000:] for name, log in backend.logs().items()}
        return cls(events, last_lines, backend.api.list(POD, "default"))

    def new_events(self, backend: Backend) -> list[Obj]:
        return [
            event
            for event in backend.api.list(EVENT)
            if _count(event) > self.event_counts.get(uid_of(event), 0) and CANARY_PREFIX not in name_of(event)
        ]

    def new_log_lines(self, backend: Backend, component: str) -> list[str]:
        lines = []
        for name, log in backend.logs().items():
            if component in name:
                last = self.last_log_lines.get(name)
                lines += (log.partition(last)[2] if last and last in log else log).splitlines()
        return [line for line in lines if CANARY_PREFIX not in line]


def _count(event: Obj) -> int:
    return int(dig(event, "series", "count") or event.get("count") or 1)
