"""Upgrading a cluster in place under the user's workloads, and looking for harm."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from gpurepro.cluster import Cluster
from gpurepro.cluster.evidence import save_evidence
from gpurepro.cluster.redaction import redacted
from gpurepro.cluster.rest import HORIZON_SECONDS
from gpurepro.cluster.timeline import Timeline
from gpurepro.errors import ComponentDied, GpureproError, NotApplicable, NotWritten
from gpurepro.kube.api import ApiError, NotServed
from gpurepro.kube.templates import is_workload, replicas
from gpurepro.model.kinds import CRD, Kind
from gpurepro.objects import Obj, describe
from gpurepro.replay import Deployed, OwnManifests, deploy
from gpurepro.replay.deploying import apply_all, apply_surroundings
from gpurepro.replay.loading import identity
from gpurepro.replay.reasons import why_not_running
from gpurepro.replay.settling import NoRest, settle, settle_after_freeing, those_running
from gpurepro.results.folder import ResultsFolder
from gpurepro.results.rehearsal import ChangedDefault, Concern, Rehearsal
from gpurepro.stack import Stack
from gpurepro.upgrade.snapshot import Snapshot, effective_configs, unmigrated_definitions, unserved_stored_versions

EVIDENCE = "evidence/upgrade"
LIMITS = (
    "Nodes were not drained or replaced. A real node upgrade evicts every pod, whatever this report says.",
    "No workload's image was pulled or run, so nothing is known of drivers, CUDA, probes or the programs themselves.",
    "There was no real network, storage, autoscaler or cloud provider, and one API server rather than several.",
    "Your own webhooks and operators did not run, and nothing that takes minutes or days had time to happen.",
)


@dataclass
class _Findings:
    failure: str | None = None
    restarted: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    rejected: list[Concern] = field(default_factory=list)
    stuck: list[Concern] = field(default_factory=list)
    changed_defaults: list[ChangedDefault] = field(default_factory=list)
    untested: list[Concern] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    modelled: list[str] = field(default_factory=list)

    def each_once(self) -> dict[str, Any]:
        return {
            name: list({repr(each): each for each in value}.values()) if isinstance(value, list) else value
            for name, value in vars(self).items()
        }


class Rehearser:
    def __init__(self, cluster: Cluster, folder: ResultsFolder, timeline: Timeline) -> None:
        self._cluster, self._folder, self._timeline = cluster, folder, timeline
        self._found = _Findings()
        self._restless = False

    def rehearse(self, steps: Sequence[Stack], today: OwnManifests, afterwards: OwnManifests) -> Rehearsal:
        """The cluster is up as FROM. `afterwards` are TO's manifests."""
        cluster, found, stacks = self._cluster, self._found, [self._cluster.stack.versions]
        deployed = deploy(cluster, today)
        workloads = list(filter(is_workload, deployed.applied))
        self._timeline.add("arrange", f"{len(deployed.running)} of {len(workloads)} workloads run")
        cluster.secrets |= afterwards.secrets
        found.untested += [*today.left_out, *afterwards.left_out, *deployed.concerns("FROM itself", cluster.secrets)]
        found.untested += _unattended(deployed.applied)
        found.modelled += [*today.modelled, *afterwards.modelled, *_stand_ins(deployed)]
        before, served = Snapshot.take(cluster, deployed.applied), cluster.api.discovered()
        save_evidence(cluster, self._folder, f"{EVIDENCE}/before")
        for step in steps:
            stacks.append(step.versions)
            if not self._upgrade(step, workloads):
                break
        try:
            if not found.failure:
                self._apply_changes(deployed, afterwards)
            with cluster.backend.containers_may_exit() if found.failure else nullcontext():
                self._inspect(before, deployed)
                self._check_addon_kinds(served)
            save_evidence(cluster, self._folder, f"{EVIDENCE}/after")
            if not found.failure:
                self._try_afresh(deployed, afterwards)
        except GpureproError as error:  # the harm that was found so far still stands
            reason = "the upgrade failed" if found.failure else redacted(str(error), cluster.secrets)
            found.untested.append(Concern(what="the rest of the rehearsal", reason=reason))
            save_evidence(cluster, self._folder, f"{EVIDENCE}/last-seen")
        if not workloads:
            found.untested.append(Concern(what="workloads", reason="the manifests hold none that could be created"))
        return Rehearsal(
            stacks=stacks,
            backend=cluster.backend.name,
            **found.each_once(),
            watched=list(map(describe, deployed.running)),
            edits=list(dict.fromkeys(cluster.edits)),
            limits=list(LIMITS),
            evidence=EVIDENCE,
        )

    def _upgrade(self, step: Stack, workloads: list[Obj]) -> bool:
        cluster = self._cluster
        self._timeline.add("trigger", "upgrading to " + ", ".join(f"{a} {b}" for a, b in step.versions.items()))
        try:
            cluster.upgrade_to(step)
            self._timeline.add("trigger", "the new controllers have each reconciled a canary")
            settle(cluster, workloads)
        except (NotApplicable, NotWritten):
            raise
        except NoRest as error:  # harm that can be seen all the same still counts
            self._restless = True
            self._found.untested.append(Concern(what="the upgrade", reason=str(error)))
        except GpureproError as error:
            ours_died = isinstance(error, ComponentDied) and str(error).startswith(("etcd", "kwok", "the sandbox"))
            if ours_died or (isinstance(error, ApiError) and not error.status):
                raise  # the rehearsal broke, not the upgrade
            self._found.failure = redacted(str(error), cluster.secrets)
            self._timeline.add("symptom", f"the upgrade failed: {self._found.failure}")
            return False
        return True

    def _inspect(self, before: Snapshot, deployed: Deployed) -> None:
        """Records harm to what was there."""
        cluster, found = self._cluster, self._found
        if found.failure:  # a broken controller may keep it from ever resting
            with suppress(NoRest):
                settle(cluster, deployed.running, patience=HORIZON_SECONDS)
        running = those_running(cluster, deployed.running)
        vanished = before.vanished(cluster)
        found.restarted, orphans = before.disturbed_pods(cluster, vanished)
        found.deleted = list(dict.fromkeys([*vanished.values(), *orphans]))
        halted = [each for each in deployed.running if each not in running and cluster.api.current(each)]
        unwell = found.untested if self._restless else found.stuck
        unwell += [self._not_running(each, "it ran before the upgrade, and now") for each in halted]
        found.rejected += unserved_stored_versions(cluster, before)
        found.warnings += [f"{each.what}: {each.reason}, so first: {each.command}" for each in cluster.manual_steps]
        found.warnings += unmigrated_definitions(cluster)
        found.warnings += [warning for addon in cluster.addons for warning in addon.warnings(cluster)]
        configs = effective_configs(cluster)
        found.changed_defaults = before.changed_defaults(configs)
        silent = [name for name, config in before.configs.items() if bool(config) != bool(configs.get(name))]
        found.warnings += [
            f"{name} does not report its settings on both sides, so none were compared" for name in silent
        ]
        harm = f"{len(found.restarted)} pods restarted, {len(found.deleted)} objects deleted"
        self._timeline.add("symptom" if found.restarted or found.deleted else "recovered", harm)

    def _apply_changes(self, deployed: Deployed, afterwards: OwnManifests) -> None:
        """What TO's manifests change goes over the live objects, as the user's own apply would."""
        was = {identity(obj): obj for obj in [*deployed.applied, *(obj for obj, _ in deployed.refused)]}
        changed = [obj for obj in afterwards.objects if was.get(identity(obj)) != obj]
        if changed:
            over = Deployed()
            apply_surroundings(self._cluster, changed, over)
            apply_all(self._cluster, [obj for obj in changed if is_workload(obj) and identity(obj) in was], over)
            settle(self._cluster, deployed.running)
            self._record(over, deployed)
            self._timeline.add("trigger", f"applied {len(over.applied)} manifests that TO changes")

    def _try_afresh(self, deployed: Deployed, afterwards: OwnManifests) -> None:
        """Frees the quota for what waited, then applies TO's manifests with no workload left in their way."""
        cluster, found = self._cluster, self._found
        idle = self._give_turns(deployed.running, deployed.waiting)
        found.untested += [self._not_running(each, "it never ran") for each in idle]
        cluster.delete(*idle)

        known, ran = set(map(identity, deployed.applied)), set(map(identity, deployed.running))
        never_taken, never_ran = {identity(obj) for obj, _ in deployed.refused}, set(map(identity, idle))
        objects = afterwards.objects + ([] if afterwards.workloads else list(filter(is_workload, deployed.applied)))
        objects, again = [obj for obj in objects if identity(obj) not in never_taken], Deployed()
        apply_surroundings(cluster, objects, again)

        def created(workloads: list[Obj]) -> list[Obj]:
            apply_all(cluster, workloads, again)
            return [obj for obj in workloads if obj in again.applied]

        # Those that ran go first, or another could take their quota.
        fresh = list(filter(is_workload, objects))
        first = created([obj for obj in fresh if identity(obj) in ran])
        started = settle(cluster, first)
        found.stuck += [self._not_running(obj, "a fresh copy does not start") for obj in first if obj not in started]
        rest = created([obj for obj in fresh if identity(obj) not in ran])
        if due := [obj for obj in rest if identity(obj) not in never_ran]:
            for obj in self._give_turns(started, due):
                if identity(obj) in known:
                    found.stuck.append(self._not_running(obj, "a fresh copy does not start"))
                else:
                    found.untested.append(self._not_running(obj, "it never ran"))
        self._record(again, deployed)
        self._timeline.add("recovered", f"{len(started)} of {len(first)} fresh copies run")

    def _record(self, by_to: Deployed, by_from: Deployed) -> None:
        """What TO made of the manifests that it was given."""
        found, known = self._found, set(map(identity, by_from.applied))
        for (obj, error), concern in zip(by_to.refused, by_to.concerns("TO", self._cluster.secrets), strict=True):
            foreign = isinstance(error, NotServed) and identity(obj) not in known
            (found.untested if foreign else found.rejected).append(concern)
        found.untested += _unattended([*by_from.applied, *by_to.applied])
        found.modelled += _stand_ins(by_to)

    def _give_turns(self, running: list[Obj], waiting: list[Obj]) -> list[Obj]:
        """Deletes those that run, so that those behind them can show that they would. Returns those that never do."""
        while True:
            self._cluster.delete(*running)
            running = settle_after_freeing(self._cluster, waiting) if any(map(replicas, waiting)) else []
            waiting = [each for each in waiting if each not in running]
            if not running:
                return waiting

    def _check_addon_kinds(self, served_before: set[Kind]) -> None:
        """An add-on's own objects that `kubectl apply` would refuse, and that were left out here."""
        once_served = {(kind.group, kind.kind) for kind in served_before}
        for addon in self._cluster.addons:
            for obj in addon.unserved(self._cluster):
                reason = f"of {addon.name}'s manifests; nothing here serves {obj['apiVersion']} {obj['kind']}"
                dropped = (Kind.of(obj).group, obj["kind"]) in once_served
                (self._found.rejected if dropped else self._found.untested).append(
                    Concern(what=describe(obj), reason=reason)
                )

    def _not_running(self, workload: Obj, lead: str) -> Concern:
        reason = redacted(why_not_running(self._cluster, workload), self._cluster.secrets)
        return Concern(what=describe(workload), reason=f"{lead}: {reason}")


def _stand_ins(deployed: Deployed) -> list[str]:
    return [f"{each} is an empty stand-in" for each in deployed.supplied]


def _unattended(applied: list[Obj]) -> list[Concern]:
    own_kinds = {(crd["spec"]["group"], crd["spec"]["names"]["kind"]) for crd in applied if crd["kind"] == CRD.kind}
    return [
        Concern(what=describe(obj), reason="it was stored, but its operator does not run here")
        for obj in applied
        if (Kind.of(obj).group, obj["kind"]) in own_kinds
    ]
