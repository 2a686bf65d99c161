"""One pytest item: a scenario and one of its remedies, on a cluster of its own."""

import re
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from gpurepro.artifacts import Artifacts
from gpurepro.backends.base import Backend
from gpurepro.cluster import Cluster, provisioned
from gpurepro.cluster.evidence import save_evidence
from gpurepro.cluster.provision import start
from gpurepro.cluster.redaction import redacted, redacted_values, stack_secrets
from gpurepro.cluster.timeline import Timeline
from gpurepro.errors import GpureproError, LacksCapability, NotApplicable
from gpurepro.kube.api import ApiError
from gpurepro.results import Outcome, Result
from gpurepro.results.folder import ResultsFolder
from gpurepro.runner.plan import Plan
from gpurepro.runner.start_slots import StartSlots
from gpurepro.scenario.judge import Finding, Inconclusive, Judge
from gpurepro.scenario.remedies import Remedy


class Trial:
    def __init__(self, plan: Plan, remedy: Remedy | None, blank: Result) -> None:
        self._plan, self._remedy, self.blank = plan, remedy, blank
        self.is_first = remedy == plan.trials[0]
        variant = [blank.cell, f"repeat-{blank.repetition}" if blank.repetition > 1 else ""]
        parts = list(filter(None, [*variant, remedy.method.replace("_", "-") if remedy else ""]))
        self.name = blank.id + (f"[{' '.join(parts)}]" if parts else "")
        folders = parts[:-1] if remedy and self.is_first else parts
        self._evidence = "/".join(["evidence", blank.id, *(re.sub(r"[^\w.=-]+", "_", part) for part in folders)])
        self._facts: dict[str, Any] = {}

    @property
    def weight(self) -> int:
        """A rough count of the starts, restarts and timers that it waits for."""
        scenario, remedy = self._plan.scenario, self._remedy
        once = 1 + len(scenario.needs) + 2 * bool(scenario.upgrade_from) + len(scenario.capabilities)
        if not remedy:
            return once
        return once + once * (remedy.kind == "prevention") + 3 * bool(remedy.upgrade) + 3 * (not remedy.works)

    def run(
        self, backend: type[Backend], artifacts: Artifacts, folder: ResultsFolder, start_slots: StartSlots | None
    ) -> Result:
        """The row as this item alone sees it. `start_slots` is given where there are more workers than cores."""
        self._backend, self._artifacts, self._folder, self._start_slots = backend, artifacts, folder, start_slots
        number = self._plan.trials.index(self._remedy) + 1
        count = f" {number}/{len(self._plan.trials)}" if len(self._plan.trials) > 1 else ""
        self._timeline = Timeline(f"{self.blank.id}{count} {self.blank.cell}".rstrip())
        secrets = self._timeline.secrets
        try:
            outcome, reason = self._judge()
        except NotApplicable as error:
            outcome, reason, self._facts["expected"] = Outcome.NOT_APPLICABLE, str(error), None
            self._facts["lacks_capability"] = isinstance(error, LacksCapability)
        except GpureproError as error:
            outcome, reason = Outcome.INCONCLUSIVE, str(error)
        except Exception as error:  # a scenario is anyone's code, and its crash is no verdict
            folder.write(f"{self._evidence}/traceback.txt", redacted(traceback.format_exc(), secrets))
            outcome, reason = Outcome.INCONCLUSIVE, f"{type(error).__name__}: {error}"
        reason = redacted(reason, secrets)
        said = {key: self._facts[key] for key in ("symptom", "remedy") if key in self._facts}
        self._facts |= redacted_values(said, secrets)
        self._timeline.add("verdict", f"{outcome}: {reason}" if reason else outcome)
        folder.write(f"{self._evidence}/timeline.txt", self._timeline.as_text())
        steps = {"timeline": self._timeline.steps, "evidence": self._evidence}
        remedies = [
            each.model_copy(update={"detail": reason} | self._facts.pop("remedy", {}) | steps)
            if self._remedy and each.name == self._remedy.name
            else each
            for each in self.blank.remedies
        ]
        verdict = {"outcome": outcome, "reason": reason, "seconds": self._timeline.seconds, "remedies": remedies}
        return self.blank.model_copy(update=self._facts | steps | verdict)

    def _judge(self) -> tuple[Outcome, str]:
        remedy, scenario = self._remedy, self._plan.scenario
        with self._fresh_cluster() as (cluster, judge):
            finding = judge.provoke()
            self._facts |= {"attempts": judge.attempts, "hits": int(finding.failing)}
            if not finding.failing:
                if scenario.attempts > 1 and self.blank.expected is Outcome.REPRODUCED:
                    raise Inconclusive(f"no hit in {judge.attempts} attempts, on a version that is affected")
                self._save(cluster, "healthy")
                return Outcome.NOT_AFFECTED, f"the trigger was processed, and {finding.text}"
            self._facts["symptom"] = finding.text
            self._save(cluster, "symptom")
            self._timeline.add("symptom", finding.text)
            if remedy is None:
                return Outcome.REPRODUCED, ""
            if remedy.kind == "wrong":
                return self._refute(remedy, judge)
            if remedy.kind == "cure":
                finding = self._saved(judge.cure(remedy), cluster)
        if remedy.kind == "prevention":  # it counts only because the failure has just come without it
            with self._fresh_cluster() as (cluster, second):
                finding = self._saved(second.prevent(remedy, judge.struck), cluster)
        elif finding.control_seconds:
            self._control(remedy, finding.control_seconds)
        self._facts["remedy"] = {"worked": not finding.failing, "waits": finding.by_itself, "detail": finding.text}
        if finding.failing:
            return Outcome.REMEDY_FAILED, f"{remedy.name!r} did not work: {finding.text}"
        return Outcome.REPRODUCED, ""

    def _control(self, remedy: Remedy, seconds: float) -> None:
        with self._fresh_cluster() as (_, judge):
            finding = judge.provoke()
            if not (finding := judge.left_alone(seconds) if finding.failing else finding).failing:
                raise Inconclusive(f"without {remedy.name!r} the failure does not last either: {finding.text}")
            self._timeline.add("symptom", f"still: {finding.text}")

    def _refute(self, remedy: Remedy, judge: Judge) -> tuple[Outcome, str]:
        finding = judge.refute(remedy)
        if not finding.failing:
            self._facts["remedy"] = {"worked": True, "detail": finding.text}
            return Outcome.REMEDY_FAILED, f"{remedy.name!r} worked, and the catalogue says that it does not"
        self._timeline.add("symptom", f"still: {finding.text}")
        # Here the cure only shows that recovery was possible. It earns its own credit in its own item.
        cure = self._plan.first_cure
        if cure is None or (recovery := judge.cure(cure)).failing:
            raise Inconclusive(f"a working remedy failed afterwards too, so {remedy.name!r} had no fair trial")
        self._timeline.add("recovered", recovery.text)
        self._facts["remedy"] = {"worked": False, "detail": remedy.why_not}
        return Outcome.REPRODUCED, ""

    def _saved(self, finding: Finding, cluster: Cluster) -> Finding:
        if not finding.failing:
            self._timeline.add("recovered", f"by itself: {finding.text}" if finding.by_itself else finding.text)
        self._save(cluster, "last-seen" if finding.failing else "recovered")
        return finding

    @contextmanager
    def _fresh_cluster(self) -> Iterator[tuple[Cluster, Judge]]:
        with provisioned(self._plan.start, self._backend, self._artifacts) as cluster:
            cluster.secrets = self._timeline.secrets  # one set, so what the evidence learns is hidden everywhere
            cluster.secrets |= stack_secrets(self._plan.start, self._artifacts)
            cluster.secrets |= stack_secrets(self._plan.stack, self._artifacts)
            cluster.backend.crowded = self._start_slots is not None
            try:
                with self._turn():
                    judge = judge_on(cluster, self._plan, self._timeline)
                yield cluster, judge
                cluster.backend.check_alive()
            except Exception as error:
                self._save(cluster, "last-seen")
                if isinstance(error, ApiError):
                    cluster.backend.check_alive()  # a death is the better reason
                raise
            finally:
                self._facts["edits"] = list(dict.fromkeys([*self._facts.get("edits", ()), *cluster.edits]))

    def _turn(self) -> ExitStack:
        slot = ExitStack()
        if self._start_slots:
            with self._timeline.paused():
                slot.enter_context(self._start_slots.taken())
        return slot

    def _save(self, cluster: Cluster, moment: str) -> None:
        save_evidence(cluster, self._folder, str(Path(self._evidence) / moment))


def judge_on(cluster: Cluster, plan: Plan, timeline: Timeline) -> Judge:
    """Starts the cluster, and puts the scenario on it."""
    start(cluster, real_node=plan.scenario.real_node, progress=lambda text: timeline.add("cluster", text))
    return Judge(plan.scenario(cluster, plan.stack, timeline.note), timeline)
