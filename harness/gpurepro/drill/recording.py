"""From a trial that showed something to its record and its files."""

import hashlib
from collections.abc import Mapping, Set
from typing import Any

from gpurepro.drill.earning import Case, Trial
from gpurepro.drill.emitting import Emitted, scenario_files
from gpurepro.drill.order import slug
from gpurepro.drill.scenario import Broken, Unlike
from gpurepro.experiment import RULES, Difference, Violation, history_text
from gpurepro.experiment.comparing import differences_at
from gpurepro.experiment.rules import violations_at
from gpurepro.objects import describe
from gpurepro.replay.replaying import Prepared
from gpurepro.results import drill as records
from gpurepro.results.folder import ResultsFolder


class Recorder:
    def __init__(
        self, sides: Mapping[str, Prepared], folder: ResultsFolder, under: str, seed: int, secrets: Set[str]
    ) -> None:
        self._sides, self._folder, self._under, self._seed, self._secrets = sides, folder, under, seed, secrets

    def finding(self, side: str, suspect: Violation, case: Case, trial: Trial) -> records.Finding:
        broken = violations_at(trial.last)
        shown = next(filter(suspect.is_like, broken))
        fault = _digest(shown.occasion)
        emitted = Emitted(
            id=f"finding/{slug(f'{shown.rule} {shown.object}')}-{_digest((side, fault))[:4]}",
            title=f"{shown.object} breaks the rule {shown.rule}",
            seen=shown.seen,
            should=RULES[shown.rule],
            watched=Broken(shown.rule, shown.object, shown.aspect, until_a_timer=shown.is_early),
        )
        return records.Finding(
            rule=shown.rule,
            stack=side,
            object=shown.object,
            seen=shown.seen,
            holds=RULES[shown.rule],
            also=[f"{each.rule}: {each.seen}" for each in broken if each.object == shown.object and each != shown],
            until_a_timer=shown.is_early,
            fault=fault,
            **self._common(side, emitted, case, trial),
        )

    def difference(self, suspect: Difference, case: Case, trials: tuple[Trial, Trial]) -> records.Difference:
        (first, second), (a, b) = self._sides, trials
        shown = next(each for each in differences_at(a.last, b.last) if each.identity == suspect.identity)
        fault = _digest(suspect.identity)
        emitted = Emitted(
            id=f"difference/{slug(shown.object)}-{fault[:4]}",
            title=f"{shown.object} does not behave as on the other stack",
            seen=shown.b,
            should=f"On {_versions(self._sides[first])}: {shown.a}.",
            watched=Unlike(shown.object, shown.aspect, shown.b, shown.a, until_a_timer=shown.is_early),
        )
        self._folder.write(f"{self._under}/{b.evidence}/history-a.json", history_text(a.history, self._secrets))
        return records.Difference(
            object=shown.object,
            a=shown.a,
            b=shown.b,
            aspect=shown.aspect,
            refusal=shown.refusal,
            until_a_timer=shown.is_early,
            fault=fault,
            **self._common(second, emitted, case, b),
        )

    def _common(self, side: str, emitted: Emitted, case: Case, trial: Trial) -> dict[str, Any]:
        acts = trial.history.acts
        files = scenario_files(emitted, self._sides[side].stack, case, trial.objects, acts, self._seed, self._secrets)
        for name, text in (files | {"history.json": history_text(trial.history, self._secrets)}).items():
            self._folder.write(f"{self._under}/{trial.evidence}/{name}", text)
        return {
            "steps": [str(act.step) for act in acts],
            "writes": [act.detail for act in acts],
            "objects": list(map(describe, trial.objects)),
            "evidence": trial.evidence,
            "scenario_id": emitted.id,
            "scenario": f"{trial.evidence}/scenario.py",
        }


def _digest(identity: object) -> str:
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:12]


def _versions(prepared: Prepared) -> str:
    return ", ".join(f"{name} {version}" for name, version in prepared.stack.versions.items())
