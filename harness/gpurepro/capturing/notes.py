"""What a capture has to admit: what it left out, what it assumed, and where else the replay will differ."""

from collections import Counter
from dataclasses import dataclass, field

from gpurepro.capturing.fields import is_kind
from gpurepro.stack.assumed import entries_for
from gpurepro.stack.model import Assumption

ALWAYS_DROPPED = (
    "status, Secrets, ConfigMaps other than the add-ons' settings, and webhooks",
    "environment variables, commands, arguments, probes, and volumes other than claims",
    "annotations, except those that an add-on schedules by",
    "labels, except those that something here selects or an add-on reads",
)
KEPT = "names, namespaces, image names, resource amounts, selectors, taints, and the user names in a scheduler's queues"


@dataclass
class Notes:
    """All of this goes into the folder, so of the dump it may hold only kinds and valid names."""

    left_out: dict[str, Counter[str]] = field(default_factory=dict)
    """For each reason, how many objects of each kind."""
    differences: list[str] = field(default_factory=list)
    _assumed: dict[str, list[str]] = field(default_factory=dict)

    def leave_out(self, kind: str, reason: str) -> None:
        self.left_out.setdefault(reason, Counter())[kind if is_kind(kind) else "unknown kind"] += 1

    def differs(self, sentence: str) -> None:
        """For what cannot change the verdict on an upgrade."""
        self.differences.append(sentence)

    def assume(self, what: str, reason: str) -> None:
        """For what can."""
        self._assumed.setdefault(reason, []).append(what)

    def lost_fields(self, what: str, paths: set[str]) -> None:
        for path in sorted(paths):
            where = f"in {path}" if path else "at the top"
            self.assume(what, f"a field or value {where} was dropped, as it is not one that capture knows")

    @property
    def assumed(self) -> list[Assumption]:
        return [entry for reason, things in self._assumed.items() for entry in entries_for(things, reason)]

    def lines(self, most: int | None = None) -> list[str]:
        lines = ["Dropped:", *(f"  {each}" for each in ALWAYS_DROPPED)]
        for reason, kinds in sorted(self.left_out.items()):
            lines.append(f"  {reason}: {', '.join(f'{count} {kind}' for kind, count in sorted(kinds.items()))}")
        lines += ["Kept, so read them before you share:", f"  {KEPT}"]
        lines += _section("Where the replay differs:", list(dict.fromkeys(self.differences)), most)
        heading = "Assumed, and so untested in a rehearsal until you check each and delete it from stack.yaml:"
        return lines + _section(heading, [f"{each.what}: {each.reason}" for each in self.assumed], most)


def _section(heading: str, sentences: list[str], most: int | None) -> list[str]:
    shown = sentences[:most]
    if more := len(sentences) - len(shown):
        shown.append(f"and {more} more, in the folder's README.txt")
    return [heading, *(f"  {each}" for each in shown)] if shown else []
