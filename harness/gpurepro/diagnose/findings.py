"""Explaining a dump's stuck workloads, trying every scenario's signs on it, and choosing among what they find."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gpurepro.addons.snapshots import explain_fragments, keeping_components_messages, snapshot_of_dump
from gpurepro.causes.explaining import explain, unexplained
from gpurepro.causes.fragments import merged
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.diagnose.contradictions import Contradictions
from gpurepro.diagnose.gaps import Gap, gaps_in
from gpurepro.diagnose.releases import command_for, rules_out, without_guesses
from gpurepro.dump import ComponentVersion, Dump, Excerpt, LineFilter, Unread, mentioning
from gpurepro.scenario.declaration import Scenario
from gpurepro.signs import Basis, Case, Hit

_MOST_EXCERPTS = 6

Hits = dict[type[Scenario], list[Hit]]
Doubts = dict[type[Scenario], tuple[Excerpt, ...]]


@dataclass(frozen=True)
class Finding:
    scenario: type[Scenario]
    basis: Basis
    evidence: tuple[Excerpt, ...]
    command: str


@dataclass(frozen=True)
class SetAside:
    """A failure whose signs are there, and which is no finding."""

    scenario: type[Scenario]
    reason: str
    evidence: tuple[Excerpt, ...]


@dataclass(frozen=True)
class Diagnosis:
    findings: tuple[Finding, ...]
    """The best first."""
    set_aside: tuple[SetAside, ...]
    versions: Mapping[str, ComponentVersion]
    gaps: tuple[Gap, ...]
    unread: tuple[Unread, ...]
    causes: tuple[Explanation, ...]
    """The best first."""
    unexplained: tuple[Subject, ...]
    """Workloads that wait, for no reason that the input shows."""
    dump: Dump
    snapshot: Snapshot


def lines_of_interest(scenarios: Iterable[type[Scenario]]) -> LineFilter:
    """Use it for one read."""
    phrases = (phrase for each in scenarios for sign in each.all_signs() for phrase in sign.logged)
    return keeping_components_messages(mentioning(*dict.fromkeys(phrases)))


def diagnose(dump: Dump, scenarios: Iterable[type[Scenario]]) -> Diagnosis:
    case, sure = Case(dump), Case(replace(dump, versions=without_guesses(dump.versions)))
    snapshot = snapshot_of_dump(dump)
    causes = tuple(merged(explain(snapshot), explain_fragments(dump)))
    contradiction = Contradictions(snapshot, causes)
    standing: Hits = {}
    doubts: Doubts = {}
    set_aside = []
    for scenario in scenarios:
        hits = [hit for sign in scenario.all_signs() for hit in sign.look(case)]
        if not hits:
            continue
        if reason := rules_out(scenario, sure):
            set_aside.append(SetAside(scenario, reason, _evidence(hits)))
        elif not (current := [hit for hit in hits if hit.basis is not Basis.OVER]):
            set_aside.append(SetAside(scenario, "it happened, and is over", _evidence(hits)))
        elif upheld := [hit for hit in current if not contradiction.of(scenario, hit)]:
            standing[scenario] = upheld
            if reason := rules_out(scenario, case):
                doubts[scenario] = _doubt(scenario, reason, dump.versions)
        else:
            set_aside.append(SetAside(scenario, contradiction.of(scenario, current[0]), _evidence(hits)))
    unbeaten = _without_beaten_rivals(standing, doubts)
    findings = tuple(
        Finding(
            scenario,
            max(hit.basis for hit in hits),
            _evidence(hits) + doubts.get(scenario, ()),
            command_for(scenario, dump.versions),
        )
        for scenario, hits in sorted(unbeaten.items(), key=lambda each: _rank(each[0], each[1], doubts), reverse=True)
    )
    gaps = gaps_in(case, [each.scenario for each in findings])
    waiting = tuple(unexplained(snapshot, causes))
    return Diagnosis(findings, tuple(set_aside), dump.versions, gaps, dump.unread, causes, waiting, dump, snapshot)


def _doubt(scenario: type[Scenario], reason: str, versions: Mapping[str, ComponentVersion]) -> tuple[Excerpt, ...]:
    """A guess rules nothing out, but the reader should know that it speaks against the finding."""
    guesses = [name for name, found in versions.items() if found.guess or found.previous_is_guess]
    name = next((each.component for each in scenario.affected if each.component in guesses), next(iter(guesses)))
    return (Excerpt(f"against it, if the guessed version is right: {reason}", versions[name].evidence.place),)


def _strength(hit: Hit) -> tuple[bool, bool]:
    return hit.explains, hit.basis > Basis.TOLD


def _without_beaten_rivals(hits: Hits, doubts: Doubts) -> Hits:
    """A failure that is in doubt beats no other."""
    weakest = (False, False)
    best: dict[str, tuple[bool, bool]] = {}
    for hit in (hit for scenario, each in hits.items() if scenario not in doubts for hit in each):
        best[hit.subject] = max(best.get(hit.subject, weakest), _strength(hit))
    return {
        scenario: each
        for scenario, each in hits.items()
        if any(not hit.subject or _strength(hit) >= best.get(hit.subject, weakest) for hit in each)
    }


def _rank(scenario: type[Scenario], hits: Sequence[Hit], doubts: Doubts) -> tuple[bool, Basis, bool, bool]:
    """What objects show outweighs a guess, and words do not."""
    basis = max(hit.basis for hit in hits)
    is_believed = basis is Basis.SHOWN or scenario not in doubts
    return is_believed, basis, any(hit.explains for hit in hits), scenario.category() == "bug"


def _evidence(hits: Sequence[Hit]) -> tuple[Excerpt, ...]:
    excerpts = (excerpt for hit in sorted(hits, key=lambda hit: -hit.basis) for excerpt in hit.evidence)
    # A short paragraph can match several patterns.
    return tuple(dict.fromkeys(excerpts))[:_MOST_EXCERPTS]
