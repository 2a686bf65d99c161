"""Log lines: how to know one, and a bounded store of those that the caller wants."""

import re
from collections import deque

from gpurepro.dump.cleaning import normalised
from gpurepro.dump.model import LineFilter, Passage, Place
from gpurepro.dump.streams import Skip

MAX_LINES_PER_FILE = 4096
MAX_TOTAL = 16 << 20
_MAX_WIDTH = 8192
_LINE_OVERHEAD = 200

LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|D?PANIC|LEVEL\(-\d+\)|debug|info|warn|error)\b"
_CLOCK = r"\d\d:\d\d:\d\d"
LOG_LINE = re.compile(
    rf"""[ \t]{{0,8}}(?:\[pod/[^\]\s]{{1,400}}\][ ])?(?:
        [IWEF]\d{{4}}[ ]{_CLOCK}                                                  # klog
      | \{{[ ]?"(?:level|ts|time|timestamp|@timestamp|msg|severity|log|caller)":
      | \{{"(?!kind"|apiVersion")[\w-]{{1,40}}":.{{0,2000}}?"level":"[a-z]{{4,7}}",  # logrus sorts its keys
      | \{{"kind":"Event","apiVersion":"audit
      | (?:time|ts|level)=\S
      | \d{{4}}-\d\d-\d\dT{_CLOCK}\.\d{{9}}(?:Z|[+-]\d\d:\d\d)\s                  # kubectl logs --timestamps
      | \[?\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}\S{{0,20}}[\s|-]{{1,6}}\[?{LEVEL}
      | \d\.\d{{1,20}}e\+09\s{{1,8}}{LEVEL}
      | [A-Z][a-z][a-z][ ][ \d]\d[ ]{_CLOCK}[ ]\S{{1,255}}[ ]\S{{1,80}}\[\d{{1,9}}\]:  # journalctl
    )""",
    re.VERBOSE,
)


class Logs:
    """Keeps the last lines of each file. As the total grows, every file's allowance shrinks."""

    def __init__(self, keep_line: LineFilter) -> None:
        self._keep_line = keep_line
        self._lines: dict[tuple[str, str], deque[tuple[int, str]]] = {}
        self._allowance = MAX_LINES_PER_FILE
        self._size = 0
        self._trimmed: set[str] = set()

    def offer(self, file: str, number: int, line: str) -> None:
        verdict = self._keep_line(line)
        if not verdict:
            return
        if self._size > MAX_TOTAL and self._allowance > 1:
            self._allowance //= 2
            for (name, _), lines in self._lines.items():
                self._trim(name, lines)
        if self._size > 2 * MAX_TOTAL:
            self._trimmed.add(file)
            return
        phrase = verdict if isinstance(verdict, str) and len(verdict) < len(line) - 1 else ""
        start = max(0, line.find(phrase) - _MAX_WIDTH // 2) if len(line) > _MAX_WIDTH else 0
        line = line[start : start + _MAX_WIDTH]
        if (file, phrase) not in self._lines:
            self._lines[file, phrase] = deque()
            self._size += 4 * _LINE_OVERHEAD
        self._lines[file, phrase].append((number, line))
        self._size += len(line) + _LINE_OVERHEAD
        self._trim(file, self._lines[file, phrase])

    def kept(self, skip: Skip) -> tuple[Passage, ...]:
        for file in sorted(self._trimmed):
            skip(
                Place(file), f"too many log lines of interest: at most the last {self._allowance:,} of a sort were kept"
            )
        ordered = sorted((file, *line) for (file, _), lines in self._lines.items() for line in lines)
        return tuple(Passage(normalised(line), Place(file, number)) for file, number, line in ordered)

    def _trim(self, file: str, lines: deque[tuple[int, str]]) -> None:
        while len(lines) > self._allowance:
            self._size -= len(lines.popleft()[1]) + _LINE_OVERHEAD
            self._trimmed.add(file)
