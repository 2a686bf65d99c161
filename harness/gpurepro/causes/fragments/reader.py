"""From messages and rows to one explanation for each workload."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count

from gpurepro.causes.fragments import api_server, autoscalers, controllers, gpu_schedulers, kubelet, scheduler
from gpurepro.causes.fragments.absences import read_absences
from gpurepro.causes.fragments.choosing import choose
from gpurepro.causes.fragments.context import refined
from gpurepro.causes.fragments.grammar import Messages, is_name
from gpurepro.causes.fragments.owners import Owners
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.fragments.recency import Recency
from gpurepro.causes.fragments.stages import STAGES
from gpurepro.causes.fragments.statements import named_in, statements_in
from gpurepro.causes.fragments.states import read_states
from gpurepro.causes.fragments.ticket import Ticket
from gpurepro.causes.records import Explanation, Fact, Fix, Subject
from gpurepro.causes.words import Cause
from gpurepro.dump import Dump, LineFilter, mentioning
from gpurepro.dump.cleaning import normalised
from gpurepro.model import KnownKinds

_KUBERNETES = Messages(
    grammars=tuple(
        grammar
        for each in (api_server, scheduler, gpu_schedulers, autoscalers, kubelet, controllers)
        for grammar in each.GRAMMARS
    ),
    states=lambda ticket: (*read_states(ticket), *read_absences(ticket)),
    refine=refined,
)
_MOST_EVIDENCE = 4
_MOST_LOG_LINES = 20_000
_LONGEST_TEXT = 1 << 16


def keeping_messages(also: LineFilter, messages: Sequence[Messages] = ()) -> LineFilter:
    """Keeps the log lines that `also` does, and any message among as many lines as a ticket may have.

    There are too many grammars to try on a whole cluster's logs, which are history anyway. Use it for one read.
    """
    grammars = [grammar for each in (_KUBERNETES, *messages) for grammar in each.grammars]
    counted = mentioning(*(phrase for each in messages for phrase in each.logged))
    lines = count()

    def keep(line: str) -> object:
        if (verdict := also(line)) or next(lines) >= _MOST_LOG_LINES:
            return verdict
        likely = [each for each in grammars if each.phrase in line]
        text = normalised(line[:_LONGEST_TEXT]) if likely else ""
        return next((each.phrase for each in likely if any(each.read(text))), None) or counted(line)

    return keep


def read_message(text: str, messages: Sequence[Messages] = ()) -> Explanation | None:
    """What one message says, of no subject. Its evidence has no place."""
    readings = [reading for _, reading in _readings(" ".join(text.split()), (_KUBERNETES, *messages))]
    return _explanation(Subject(), readings[0]) if readings else None


def from_fragments(dump: Dump, kinds: KnownKinds, messages: Sequence[Messages] = ()) -> list[Explanation]:
    """The best first. A kind that the dump surveys is left to its objects."""
    ticket, everyone = Ticket(dump, kinds), (_KUBERNETES, *messages)
    readings = [*_standing(ticket, everyone), *(reading for each in everyone for reading in each.states(ticket))]
    for each in everyone:
        readings = [each.refine(ticket, reading) for reading in readings]
    return [_explanation(*each) for each in choose(readings, Owners(ticket, messages))]


@lru_cache(maxsize=4096)
def _readings(text: str, everyone: tuple[Messages, ...]) -> list[tuple[Messages, Reading]]:
    """The best first. Of two with one cause the earlier grammar's, which is the more particular."""
    found: dict[tuple[Cause, Weight], tuple[Messages, Reading]] = {}
    text = text[:_LONGEST_TEXT]
    for messages in everyone:
        for read in dict.fromkeys(each.read for each in messages.grammars if each.phrase in text):
            for reading in read(text):
                found.setdefault((reading.cause, reading.weight), (messages, reading))
    mistaken = {reading.instead_of for _, reading in found.values()}
    return sorted((each for each in found.values() if each[1].cause not in mistaken), key=lambda each: each[1].rank)


def _standing(ticket: Ticket, everyone: tuple[Messages, ...]) -> Iterator[Reading]:
    recency = Recency(ticket)
    for statement in statements_in(ticket):
        readings = _readings(statement.text, everyone)
        about = statement.about
        if readings and not about.name and (named := named_in(statement.text, ticket)).name:
            about = named
        for messages, plain in readings:
            evidence = tuple(f"{statement.place}: {each}" for each in plain.evidence)
            reading = replace(plain, about=plain.about if plain.about.name else about, evidence=evidence)
            if not recency.is_over(statement, reading, (*STAGES, *messages.stages)):
                yield reading


def _explanation(subject: Subject, reading: Reading) -> Explanation:
    about = reading.about
    namespace = subject.namespace or about.namespace
    is_placed = is_name(namespace)
    ask = reading.ask.replace("{scope}", f"-n {namespace}" if is_placed else "-A")
    pod = next((each for each in (about, reading.where) if each and each.kind == "Pod" and is_name(each.name)), None)
    if pod:
        ask = ask.replace(" POD ", f" {pod.name} {f'-n {namespace} ' * is_placed}")
    facts = [Fact("seen on", str(about))] if about.name and about.name != subject.name else []
    return Explanation(
        subject,
        reading.cause,
        reading.confidence,
        reading.summary,
        facts=(*facts, Fact("not settled", reading.unsettled)),
        evidence=reading.evidence[:_MOST_EVIDENCE],
        fixes=(Fix(reading.fix),),
        ask=ask,
        where=reading.where,
        seen_on=about if about.name else None,
    )
