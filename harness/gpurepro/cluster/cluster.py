"""What a scenario holds in its hand."""

import functools
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

from gpurepro.addons.registry import components, installer_of, installers
from gpurepro.artifacts import Artifacts
from gpurepro.backends.base import Backend
from gpurepro.backends.nodes import FAIL_ANNOTATION, FINISH_ANNOTATION
from gpurepro.cluster import checks
from gpurepro.cluster.canaries import canary_name, catching_up, kubernetes_canary, reconciling
from gpurepro.cluster.census import Census, CensusTaker
from gpurepro.cluster.history import Mark
from gpurepro.cluster.names import Names
from gpurepro.cluster.node_controls import NodeControls
from gpurepro.cluster.rest import Rest
from gpurepro.cluster.work_queues import Backlog, backlog
from gpurepro.install.base import CANARY_PREFIX, Installer, ManualStep
from gpurepro.kube.api import ApiError
from gpurepro.kube.waiting import REACT_SECONDS, START_SECONDS, Check, Observation, Sought, absent, seen
from gpurepro.model import Component, Graph
from gpurepro.model.kinds import CONFIG_MAP, EVENT, POD
from gpurepro.model.kubernetes_workloads import KUBERNETES_WORKLOADS
from gpurepro.objects import Obj, describe, name_of, uid_of
from gpurepro.stack import Settings, Stack, with_settings


class Cluster(NodeControls):
    def __init__(self, stack: Stack, backend: Backend, artifacts: Artifacts) -> None:
        self.stack = stack
        self.backend = backend
        self.artifacts = artifacts
        self.detached = False
        self.edits: list[str] = []
        self.manual_steps: list[ManualStep] = []
        self.attachments: dict[str, str] = {}
        self.secrets: set[str] = set()
        """Values to keep out of evidence and reports."""
        self.mark = Mark()
        self.cleanup = ExitStack()
        """Ends what was started on the host for this cluster, such as a client's process."""
        self.names = Names()
        self._census_taker = CensusTaker()
        self.dry_runs: frozenset[str] = frozenset()
        """The manifests that `refusal` has tried."""

    @property
    def kubeconfig(self) -> Path:
        return self.backend.kubeconfig

    @functools.cached_property
    def client(self) -> Any:
        """The official client's `ApiClient`, as in `kubernetes.client.BatchV1Api(cluster.client)`."""
        from gpurepro.dump.kubeconfig import Kubeconfig

        return self.cleanup.enter_context(Kubeconfig(self.kubeconfig).client)

    @property
    def folder(self) -> Path:
        return self.backend.folder

    @property
    def addons(self) -> list[Installer]:
        return installers(self.stack.addons)

    # Objects

    def create(self, obj: Obj) -> Obj:
        return self.api.create(obj)

    def apply(self, obj: Obj) -> Obj:
        return self.api.apply(obj)

    def patch(self, obj: Obj, changes: Mapping[str, Any]) -> Obj:
        return self.api.patch(obj, changes)

    def label(self, obj: Obj, labels: Mapping[str, str]) -> Obj:
        return self.api.patch(obj, {"metadata": {"labels": dict(labels)}})

    def set_field(self, obj: Obj, path: str, value: object) -> Obj:
        """Such as `set_field(job, "spec.suspend", True)`."""
        *parents, field = path.split(".")
        return self.api.patch(obj, functools.reduce(lambda inner, key: {key: inner}, parents[::-1], {field: value}))

    def delete(self, *objects: Obj, cascade: Literal["Background", "Orphan"] = "Background") -> None:
        """Returns once they are gone, and their pods too unless they are orphaned."""
        # Not Foreground: some controllers recreate what an object owns for as long as that object is there.
        doomed = list(filter(None, map(self.api.current, objects)))
        family = {uid_of(each): each for each in doomed} if cascade == "Background" else {}

        def surviving_family() -> list[Obj]:
            """Those that have gone stay in the family, as the link to what they owned."""
            present = self.workload_objects() if family else []
            owned = Graph([*present, *family.values()]).descendants(*family.values())
            family.update({uid_of(each): each for each in owned})
            return [each for each in present if uid_of(each) in family]

        surviving_family()
        for each in doomed:
            self.api.delete(each, cascade=cascade)

        def gone() -> Observation:
            while doomed and uid_of(self.api.current(doomed[-1]) or {}) != uid_of(doomed[-1]):
                doomed.pop()
            left = [*doomed, *surviving_family()]
            return absent(f"{describe(left[-1])} is still there") if left else seen("gone")

        self.wait_for(gone, "objects to be deleted", REACT_SECONDS + len(doomed))

    def workload_objects(self) -> list[Obj]:
        """Every pod, and all that makes pods. A kind whose CRD is gone, or cannot convert, has none to show."""
        found = [obj for each in KUBERNETES_WORKLOADS for obj in self.api.list(each.kind)]
        for each in (known for name in self.stack.addons for known in components()[name].workloads):
            with suppress(ApiError):
                found += self.api.list(each.kind)
        return found

    def resubmit(self, obj: Obj) -> Obj:
        """Deletes the object of that name, and creates this one."""
        self.delete(obj)
        return self.create(obj)

    def refusal(self, obj: Obj) -> str:
        """The API server's error for a dry run of applying the object, or nothing if it would be accepted."""
        self.dry_runs |= {repr(obj)}
        try:
            self.api.apply(obj, dry_run=True)
        except ApiError as error:
            if not error.status:
                raise
            self.attach("client-error.txt", f"Error from server: error when applying {describe(obj)}: {error}\n")
            return str(error)
        return ""

    # Workloads, by the name that their builder was given

    def start(self, workload: Obj, *, pods: int = 1) -> Obj:
        """Creates it, and waits until it runs."""
        created = self.create(workload)
        self.wait_for(lambda: checks.running(self, name_of(workload), pods=pods), f"{describe(created)} to run")
        return created

    def finish(self, name: str, *, pods: int | None = None) -> None:
        """Lets its pods on kwok nodes succeed: all, or that many of the first."""
        for each in self.pods(name)[:pods]:
            self.api.patch(each, {"metadata": {"annotations": {FINISH_ANNOTATION: "true"}}})

    def fail(self, *pods: Obj) -> None:
        """Lets these pods on kwok nodes fail, with the exit code 1."""
        for each in pods:
            self.api.patch(each, {"metadata": {"annotations": {FAIL_ANNOTATION: "true"}}})

    def pods(self, name: str) -> list[Obj]:
        return self.api.list(POD, "default", labels=f"app={name}")

    # Components

    def upgrade(self, settings: Settings) -> None:
        """Changes versions or settings in place, in the language of `--set`."""
        self.upgrade_to(with_settings(self.stack, settings))

    def upgrade_to(self, stack: Stack) -> None:
        """The control plane first, then each add-on that differs. Returns once the new controllers are at work."""
        before = self.stack
        if stack.kubernetes != before.kubernetes:
            self.stack = before.model_copy(update={"kubernetes": stack.kubernetes})
            with self.backend.containers_may_exit():
                self.backend.upgrade(stack.kubernetes)
                with reconciling(self, [kubernetes_canary(self, canary_name())]) as reconciled:
                    self.wait_for(reconciled, "the new control plane to be at work", START_SECONDS)
                if any(addon.runs_in_cluster for addon in self.addons):
                    self._await_kubelet()  # 1.31's restarts every container, perhaps after it has passed a canary
                for addon in self.addons:
                    self.await_addon(addon)
        self.stack = stack
        for addon in self.addons:
            if stack.addons[addon.name] != before.addons.get(addon.name):
                (addon.upgrade if addon.name in before.addons else addon.install)(self)
                self.api.forget_kinds()
                self.await_addon(addon)
        if stack != before:
            self._census_taker = CensusTaker()  # what is stored may now be read with other defaults

    def restart(self, addon: Component) -> None:
        """Replaces its controller's pods, an operator's by a rollout, and returns once the new ones are at work."""
        installer_of(addon.name).restart(self)
        self.await_addon(addon)

    def begin_upgrade_to(self, stack: Stack) -> None:
        """Applies each add-on that differs, and waits for none: for an upgrade whose new controller may exit."""
        self.cleanup.enter_context(self.backend.containers_may_exit())
        before, self.stack = self.stack, stack
        for addon in self.addons:
            if stack.addons[addon.name] != before.addons[addon.name]:
                addon.upgrade(self)

    def await_addon(self, addon: Component | Installer) -> None:
        addon = installer_of(addon.name) if isinstance(addon, Component) else addon
        self.wait_for(functools.partial(addon.ready, self), f"{addon.name} to be ready", START_SECONDS)
        addon.end_old_lease(self)
        if canary := addon.canary(self, canary_name()):
            with reconciling(self, [canary]) as reconciled:
                self.wait_for(reconciled, f"{addon.name} to reconcile a canary", START_SECONDS)

    # Catching up, and rest

    def settle(self) -> None:
        """Returns once the controllers have caught up with all that was done so far."""
        with self.canaries() as reconciled:
            self.wait_for(reconciled, "the controllers to catch up")

    def await_rest(self) -> None:
        """Returns once they have also done all that they will."""
        with self.rest() as at_rest:
            self.wait_for(at_rest, "the cluster to come to rest", START_SECONDS)

    def await_next_second(self) -> None:
        """Kubernetes keeps times in whole seconds, so things done within one have no order."""

        def server_time() -> str:
            return str(self.api.create(CONFIG_MAP.new("clock"), dry_run=True)["metadata"]["creationTimestamp"])

        began = server_time()
        self.wait_for(lambda: Observation(server_time() > began, f"it is still {began}"), "the next second")

    def canaries(self) -> AbstractContextManager[Check]:
        """A check that every controller has dealt with something newer than all that came before."""
        return catching_up(self, self.addons)

    def rest(self) -> AbstractContextManager[Check]:
        """A check that the controllers have done all that they will."""
        return Rest(self)

    def census(self) -> Census:
        census = self._census_taker.take(self.backend)
        self.names.add_objects(census.objects)
        return census

    def backlog(self) -> Backlog:
        return backlog(self, self.addons)

    def batch_seconds(self) -> float:
        return max((addon.batch_seconds(self) for addon in self.addons), default=0)

    # History and evidence

    def set_mark(self) -> None:
        """Occurrences count from now on."""
        self.mark = Mark.now(self.backend)

    def changes_from_now(self) -> Callable[[], bool]:
        """Tells whether anything has been done to the cluster since. A write that alters nothing does not count.

        A dry run of a new manifest does, for a failure that is the API server's refusal.
        """

        def done() -> object:
            return self.stack, self.backend.interventions, len(self.dry_runs)

        before, written, revision = done(), len(self.api.writes), self.api.revision()
        return lambda: (
            done() != before
            or any(
                is_deletion or int(obj["metadata"]["resourceVersion"]) > revision
                for obj, is_deletion in self.api.writes[written:]
                if CANARY_PREFIX not in name_of(obj)
            )
        )

    def never_existed(self, sought: Sought) -> str:
        """A complaint that offers the nearest name, or nothing if something has had that name."""
        if self.names.objection(sought):
            self.names.add_objects(write.obj for write in self.api.writes)
        if self.names.objection(sought):
            with suppress(ApiError):
                self.census()
                about = [event["involvedObject"] for event in self.api.cached(EVENT)]
                self.names.add_objects({"kind": each.get("kind"), "metadata": each} for each in about)
            self.names.add_components(self.backend.logs())
        return self.names.objection(sought)

    def new_events(self) -> list[Obj]:
        return self.mark.new_events(self.backend)

    def attach(self, name: str, text: str) -> None:
        """Keeps text that the cluster does not, such as a client's error, for the next evidence that is saved."""
        self.attachments[name] = text

    def detach(self) -> None:
        self.backend.detach()
        self.detached = True
