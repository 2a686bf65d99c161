"""The errors that controllers have logged again and again."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from gpurepro.backends.base import CONTROLLERS
from gpurepro.experiment.history import RepeatedError
from gpurepro.install.base import CANARY_PREFIX

OFTEN = 8
"""A work queue that begins at 5 ms and doubles has retried this often within the first second."""
_ERROR = re.compile(r'(?:^|\s)E\d{4} \d\d:|"level":"error"|\tERROR\t|level=error')
_VARYING = re.compile(
    r"^.*?E\d{4} [\d:.]+ +\d+ |^\S+ std(?:out|err) [FP] |\"(?:ts|stacktrace)\":(?:\"(?:[^\"\\]|\\.)*\"|[\d.]+),?"
    r"|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<=-)[bcdfghjklmnpqrstvwxz2456789]{5}\b"  # each try to create a pod gives it another name
)
_LONGEST_LINE = 1200
_REMEMBERED = 2000


class ErrorLog:
    def __init__(self, workloads: Iterable[str]) -> None:
        self._workloads = list(workloads)
        self._ends: dict[str, str] = {}

    def since_last_time(self, logs: Mapping[str, str], at_least: int = OFTEN) -> tuple[RepeatedError, ...]:
        """A real container's log is named `NAMESPACE_POD_CONTAINER`."""
        found = []
        for name, log in logs.items():
            if name in CONTROLLERS or "_" in name:
                # A log is read only from its end, so offsets shift; its last lines, with their timestamps, do not.
                end, self._ends[name] = self._ends.get(name), log[-_REMEMBERED:]
                lines = (log.rpartition(end)[2] if end else log).splitlines()
                errors = Counter(_VARYING.sub("", each) for each in lines if _ERROR.search(each))
                found += [
                    RepeatedError(component_of(name), line[:_LONGEST_LINE], times, self._named_in(line))
                    for line, times in errors.items()
                    if times >= at_least and CANARY_PREFIX not in line
                ]
        return tuple(found)

    def _named_in(self, line: str) -> str:
        """The workload with the longest name that the line holds, alone or as the start of a pod's."""

        def is_named(key: str) -> bool:
            namespace, _, name = key.partition(" ")[2].partition("/")
            return namespace in line and bool(re.search(rf"[-\"/]{re.escape(name)}[-\"\\: ]", line))

        return max(filter(is_named, self._workloads), key=lambda key: len(key.rpartition("/")[2]), default="")


def component_of(name: str) -> str:
    """From the name of a log or of a container that died, without the hashes in a pod's name."""
    pod = name.split("_")[1] if "_" in name else name.partition("/")[2]
    return re.sub(r"(-[0-9a-z]{6,10})?-[0-9a-z]{5}$", "", pod) or name


def gave_up_its_lease(last_words: str) -> bool:
    """Every controller exits then, by design, and a starved machine is enough to bring that about."""
    return "leader election lost" in last_words or "leaderelection lost" in last_words
