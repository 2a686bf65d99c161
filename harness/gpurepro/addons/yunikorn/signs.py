"""Signs of a deadlocked YuniKorn."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gpurepro.dump import Excerpt, Goroutine, GoroutineDump
from gpurepro.signs.case import Case
from gpurepro.signs.model import Basis, Hit, Sign

_SUBJECT = "a stalled YuniKorn"
_EXCERPT = 5
_STALLED = (
    r"deadlock|\b(?:yunikorn|scheduler|scheduling"
    r"|it)\b(?:(?!pod|driver|executor|job|app).){0,40}\b(?:fr(?:oze|eez)|h[au]ng|stall|stuck)"
    r"|no longer (?:schedul|plac|allocat|bind)|\bstop\w* (?:\w+ )?(?:schedul|plac|allocat|bind|assign)"
    r"|scheduling (?:\w+ ){0,2}(?:stop|halt)|\b(?:all|every|each) (?:\w+ ){0,2}pods? (?:\w+ ){0,3}pending"
    r"|\bnothing (?:\w+ ){0,3}(?:scheduled|placed|bound)"
)
_LIKE_A_LOCK = (
    r"\b(?:restart|delet|bounc|kill)\w* [^.]{0,40}(?:scheduler|yunikorn)|(?:scheduler|yunikorn)[^.]{0,30}restart"
    r"|\ba restart|state ?dump|Semacquire|deadlock"
)
_RESTART_FAILED = r"restart[^.]{0,40}(?:(?:\bnot|n't) (?:help|fix|change)|no (?:effect|difference)|changed nothing)"
_STILL_ALIVE = (
    r"other queues?|(?:only|just) (?:in )?one queue|does not fit in|OOMKilled|CrashLoop|panic:|placeholder"
    r"|max(?:imum)? ?(?:applications|resources?)|failed calling webhook|application[^.]{0,20}rejected"
)


@dataclass(frozen=True)
class Deadlock:
    """Two goroutines that wait for each other, as regular expressions for their frames, innermost first."""

    holder: str
    waiter: str
    function: str
    """What a person who read the dump would name."""
    provoked_by: str
    """How a ticket with no dump tells of the trigger."""


QUEUE_LISTING = Deadlock(
    holder=r"(?:RWMutexR|RLock) \S*internalHeadRoom \S*getHeadRoom \S*GetPartitionQueueDAOInfo",
    waiter=r"(?:SemacquireRWMutex|RWMutex\)\.Lock) \S*\(\*Queue\)",
    function=r"internalHeadRoom.{0,600}GetPartitionQueueDAOInfo|GetPartitionQueueDAOInfo.{0,600}internalHeadRoom",
    provoked_by=(
        r"/ws/v1/partition/\S{1,60}/queues|\b(?:poll|scrap)\w+ [^.]{0,40}(?:REST|API|queues)"
        r"|(?:open|refresh)\w* [^.]{0,20}\bUI\b"
    ),
)
NODE_REGISTRATION = Deadlock(
    holder=r"WaitGroup\)\.Wait \S*registerNodes",
    waiter=r"(?:RWMutexR?|RWMutex\)\.R?Lock) \S*cache\.\(\*Context\)",
    function=r"registerNodes",
    provoked_by=(
        r"autoscal|karpenter|\bspot\b|scal\w+[ -](?:up|down|in|out)"
        r"|\bnodes? [^.]{0,30}(?:come and go|added|removed|replaced|join|churn)"
    ),
)


def deadlocked(deadlock: Deadlock) -> Sign:
    """The lock cycle in goroutine dumps; or, with no dump, a scheduler that is said to stall without a word."""

    def look(case: Case) -> Iterator[Hit]:
        dumps = [dump for dump in case.dump.goroutine_dumps if any(each.within("yunikorn") for each in dump.goroutines)]
        hits = list(_in_dumps(deadlock, dumps))
        # A few pasted goroutines do not refute the words, if they wait for this deadlock's lock.
        if not hits and all(len(dump.goroutines) < _EXCERPT and _matching(deadlock.waiter, dump) for dump in dumps):
            return _in_words(deadlock, case)
        return iter(hits)

    return Sign(look)


def _in_dumps(deadlock: Deadlock, dumps: list[GoroutineDump]) -> Iterator[Hit]:
    """Any goroutine can be caught waiting once, so among several dumps it must not have moved."""
    holders = [_matching(deadlock.holder, dump) for dump in dumps]
    stays = Counter(key for each in holders for key in {(one.id, one.frames) for one in each})
    for dump, candidates in zip(dumps, holders, strict=True):
        waiters = _matching(deadlock.waiter, dump)
        for holder in candidates:
            times = stays[holder.id, holder.frames]
            if waiters and (times > 1 or holder.minutes):
                lasting = f"in {times} dumps" if times > 1 else f"for {holder.minutes} minutes"
                yield Hit(Basis.SHOWN, (_cite(holder, lasting), _cite(waiters[0], "too")), _SUBJECT)
                return
            if len(dumps) == 1 and (waiters or len(dump.goroutines) < _EXCERPT):
                evidence = (_cite(each, "in the only dump") for each in (holder, *waiters[:1]))
                yield Hit(Basis.QUOTED if waiters else Basis.TOLD, tuple(evidence), _SUBJECT)
                return


def _matching(pattern: str, dump: GoroutineDump) -> list[Goroutine]:
    return [each for each in dump.goroutines if re.search(pattern, " ".join(each.frames[:12]))]


def _cite(goroutine: Goroutine, how_long: str) -> Excerpt:
    own = [frame.rpartition(".")[2] for frame in goroutine.frames if "yunikorn" in frame]
    name = "a goroutine" if goroutine.id is None else f"goroutine {goroutine.id}"
    return Excerpt.of(f"{name} waits {how_long}, in {' < '.join(own[:3])}", goroutine.place)


def _in_words(deadlock: Deadlock, case: Case) -> Iterator[Hit]:
    stalled = case.told(_STALLED) or case.says(r"\bno (?:new )?pods? (?:\w+ ){0,2}(?:scheduled|placed|bound)")
    if not stalled or not case.mentions("yunikorn"):
        return
    if frame := case.told(deadlock.function):
        yield Hit(Basis.QUOTED, (frame, stalled), _SUBJECT, explains=True)
    elif (hint := case.told(_LIKE_A_LOCK)) and not case.mentions(_STILL_ALIVE) and not case.says(_RESTART_FAILED):
        named = any(case.told(each.function) for each in (QUEUE_LISTING, NODE_REGISTRATION))
        trigger = None if named else case.told(deadlock.provoked_by)
        yield Hit(Basis.TOLD, tuple(filter(None, (stalled, hint, trigger))), _SUBJECT, explains=bool(trigger))
