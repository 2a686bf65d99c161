"""Controllers and schedulers that should act on a workload, and do not."""

import re

from gpurepro.causes.edits import delete, edit_template, patch
from gpurepro.causes.family import Family, created, families
from gpurepro.causes.nodes.fleet import has_ended, seems_ready
from gpurepro.causes.records import Explanation, Fix, Subject
from gpurepro.causes.snapshot import Snapshot
from gpurepro.causes.wording import listed
from gpurepro.causes.words import Cause, Confidence
from gpurepro.model import Component
from gpurepro.model.fields import items, mapping, number, word
from gpurepro.model.kinds import DEPLOYMENT, POD, STATEFUL_SET
from gpurepro.objects import Obj, condition, dig, uid_of

DEFAULT_SCHEDULER = "default-scheduler"
PATIENCE_SECONDS = 60
"""A controller that works has acted on an object by this age."""
_SCHEDULER_SECONDS = 15
_JOB_CONTROLLER = "kubernetes.io/job-controller"
ASK_CONTROLLERS = "kubectl get deployments,pods,leases -A -o yaml"


def component_down(family: Family, component: Component, undone: str) -> Explanation | None:
    """If none of its controllers is ready. `undone` says what it has not done."""
    snapshot = family.snapshot
    controllers = snapshot.once(_controllers, component.name)
    if not controllers or any(number(each, "status", "readyReplicas") or seems_ready(each) for each in controllers):
        return None
    controller = controllers[0]
    subject = families(snapshot).of(controller).subject
    is_scaled_down = dig(controller, "spec", "replicas") == 0
    state = "is scaled to zero" if is_scaled_down else "is not ready"
    return family.explain(
        Cause.CONTROLLER_DOWN,
        # A pod may have fellows that are not shown.
        Confidence.LIKELY if controller["kind"] == POD.kind and not snapshot.lists(POD) else Confidence.CERTAIN,
        f"{undone}, and the controller of {component.name} {state}.",
        blockers=(subject,),
        evidence=[snapshot.cite(controller, state)],
        fixes=[
            Fix(f"scale {subject} up", (patch(controller, {"spec": {"replicas": 1}}),))
            if is_scaled_down
            else Fix(f"read the log of {subject}, and get it running")
        ],
        ask=ASK_CONTROLLERS,
        where=subject,
    )


def ignored(family: Family, obj: Obj, component: Component | None, undone: str) -> Explanation | None:
    """Its controller is shown to be down, or has had time enough."""
    snapshot = family.snapshot
    if component and (down := component_down(family, component, undone)):
        return down
    name = component.name if component else "Kubernetes"
    is_absent = component is not None and snapshot.lists(DEPLOYMENT) and not snapshot.once(_controllers, name)
    if (manager := word(obj, "spec", "managedBy")) and manager != _JOB_CONTROLLER and not component:
        name, is_absent = manager, True
    if not is_absent and snapshot.age(created(obj)) < PATIENCE_SECONDS:
        return None
    return family.explain(
        Cause.CONTROLLER_DOWN,
        Confidence.LIKELY if is_absent else Confidence.POSSIBLE,
        f"{undone}: the controller of {name} {'seems to be absent' if is_absent else 'may be down or hung'}.",
        evidence=[snapshot.cite(obj, f"was made at {created(obj)}")],
        fixes=[Fix(f"check that the controller of {name} is installed and runs, and read its log")],
        ask=ASK_CONTROLLERS,
        shared=name,
    )


def unreconciled(family: Family) -> Explanation | None:
    snapshot, head = family.snapshot, family.head
    if not head or head["kind"] == POD.kind or not uid_of(head) or snapshot.is_partial(head):
        return None
    component = snapshot.kinds.component_of(head)
    seen = number(head, "status", "observedGeneration", default=-1)
    if not mapping(head, "status") and len(family.members) == 1:
        return ignored(family, head, component, "It has no status and no pods")
    if not component:
        return None
    if 0 <= seen < number(head, "metadata", "generation"):
        return component_down(family, component, "Its last change has not been acted on")
    if len(family.pods) >= family.wanted:
        return None
    return component_down(family, component, "It lacks pods") or _left_suspended(family, component)


def _left_suspended(family: Family, component: Component) -> Explanation | None:
    """It has been resumed, and its controller has not passed that on."""
    snapshot = family.snapshot
    made = [each for each in family.workloads if each is not family.head]
    types = [snapshot.kinds.workload_type(each) for each in made]
    if not made or not all(known and known.is_suspended(each) for known, each in zip(types, made, strict=True)):
        return None
    child = Subject.of(made[0])
    return family.explain(
        Cause.CONTROLLER_DOWN,
        Confidence.POSSIBLE,
        f"It is not suspended, and the controller of {component.name} has left its {child.kind} so.",
        evidence=[snapshot.cite(made[0], "is suspended")],
        fixes=[Fix(f"delete {child}, so that it is made again", (delete(made[0]),))],
        ask=ASK_CONTROLLERS,
        shared=component.name,
    )


def no_scheduler(family: Family, pod: Obj) -> Explanation | None:
    """For a pod that no scheduler has written a word on."""
    snapshot, name = family.snapshot, word(pod, "spec", "schedulerName") or DEFAULT_SCHEDULER
    is_old = snapshot.age(created(pod)) >= _SCHEDULER_SECONDS
    if not uid_of(pod) or snapshot.is_partial(pod) or (name == DEFAULT_SCHEDULER and not is_old):
        return None
    component = next((each for each in snapshot.kinds.components if each.name == name), None)
    if component and (down := component_down(family, component, "No scheduler has tried to place its pods")):
        return down
    has_worked = snapshot.once(_last_work).get(name, "")
    if has_worked and (not is_old or has_worked > created(pod)):
        return None

    def use_default(template: Obj) -> None:
        template["spec"]["schedulerName"] = DEFAULT_SCHEDULER

    changes = edit_template(family, mapping(pod, "spec"), use_default)
    return family.explain(
        Cause.CONTROLLER_DOWN,
        Confidence.POSSIBLE if has_worked else Confidence.LIKELY,
        f"The scheduler {name} has not tried to place its pods: it is absent, down or hung.",
        evidence=[snapshot.cite(pod, f"names the scheduler {name}, and has no PodScheduled condition")],
        fixes=[
            Fix(f"{'restart' if has_worked else 'install or start'} the scheduler {name}"),
            Fix("use the default scheduler", changes) if name != DEFAULT_SCHEDULER else None,
        ],
        ask=ASK_CONTROLLERS,
        shared=name,
    )


def gated(family: Family, pod: Obj) -> Explanation | None:
    """For a pod whose gates no component has explained."""
    names = [word(each, "name") for each in items(pod, "spec", "schedulingGates")]
    groups = {kind.group for kind in family.snapshot.kinds.kinds}
    gates = listed(each for each in names if each.partition("/")[0] not in groups - {""})
    if not gates:
        return None
    return family.explain(
        Cause.CONTROLLER_DOWN,
        Confidence.POSSIBLE,
        f"Its pods have the scheduling gate {gates}, which the controller that set it has not lifted.",
        evidence=[family.snapshot.cite(pod, "is SchedulingGated")],
        fixes=[Fix("ask that controller what it waits for, or take the gate off if it is gone")],
        ask=ASK_CONTROLLERS,
        shared=gates,
    )


def _controllers(snapshot: Snapshot, name: str) -> list[Obj]:
    """Known by the last part of their image's name, which a mirror keeps."""
    component = next(each for each in snapshot.kinds.components if each.name == name)
    programs = {_program(each) for each in component.images}

    def runs_it(spec: Obj) -> bool:
        return any(_program(word(each, "image")) in programs for each in items(spec, "containers"))

    sets = (*snapshot.graph.of_kind(DEPLOYMENT), *snapshot.graph.of_kind(STATEFUL_SET))
    found = [each for each in sets if mapping(each, "status") and runs_it(mapping(each, "spec", "template", "spec"))]
    pods = (each for each in snapshot.within(component.namespace, POD) if not has_ended(each))
    return found or [each for each in pods if mapping(each, "status") and runs_it(mapping(each, "spec"))]


def _program(image: str) -> str:
    """A name as common as `operator` is taken with its folder."""
    *folders, name = re.sub(r"(?::[^/]*)?(?:@.*)?$", "", image, count=1).split("/")
    return name if name not in ("operator", "controller", "manager") else "/".join((*folders[-1:], name))


def _last_work(snapshot: Snapshot) -> dict[str, str]:
    """When the newest pod was made that each scheduler has placed or refused."""
    tried = (
        pod
        for pod in snapshot.graph.of_kind(POD)
        if word(condition(pod, "PodScheduled"), "reason") != "SchedulingGated" and items(pod, "status", "conditions")
    )
    return {word(pod, "spec", "schedulerName") or DEFAULT_SCHEDULER: created(pod) for pod in sorted(tried, key=created)}
