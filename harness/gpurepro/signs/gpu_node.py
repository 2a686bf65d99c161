"""Signs of pods that a kubelet refuses for want of a device."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from gpurepro.dump import Excerpt, Found
from gpurepro.model.fields import items, number, requests, word
from gpurepro.objects import dig
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import About, ErrorMessage, error_messages
from gpurepro.signs.fields import annotations, cite, cite_event, cite_row, labels, owner, phase
from gpurepro.signs.model import Basis, Hit, sign

_REFUSED = "UnexpectedAdmissionError"
_NO_DEVICES = r"no healthy devices present|cannot allocate unregistered device"
_POD = About("Pod", lambda pod: phase(pod) in ("Running", "Succeeded"), lambda row: row["STATUS"] == "Running")
_REBOOT = (
    r"\breboot(?!\w* (?:\w+ ){0,2}(?:fix|help|clear|cure|solve))|power[- ](?:cycl|cut|outage|loss|fail)"
    r"|\brestart\w* (?:of )?(?:the |a |our |all )*(?:GPU )?(?:node|host|machine|server|cluster|VM)"
    r"|\b(?:node|host|machine|server|cluster|VM)s? (?:was |were |is |got )?(?:restart|came back|powered)"
)
_KUBELET_RESTART = r"\brestart\w* (?:of )?(?:the )?`?kubelet|kubelets?`? (?:service )?(?:was |were |is |got )?restart"
_DEVICE_FAULT = (
    r"GPU is lost|\bXid\b|fallen off|fell off|\bECC\b|nvml|CrashLoopBackOff"
    r"|driver[^.]{0,30}(?:fail|mismatch|not loaded)"
    r"|\bnew(?:ly created)? (?:\w+ )?pods? (?:also |still |all |are |get the )*(?:fail|rejected|same error)"
)
_VGPU = r"vgpu|virtual(?:i[sz]ed)? GPU|GPU virtuali[sz]|\w\.sh/gpu|\bhami\b|gpu-?mem|gpu-?share|even scheduling|xgpu"
_OTHER_CAUSES = rf"{_NO_DEVICES}|not enough cpus|TopologyAffinity|memory ?manager|NUMA|GPU is lost|nvml"
_PILE = 3
_BARE_ERROR, _GREETING = 170, 60  # characters
# From Huawei's FAQ: the first add-on of each line that needs a newer cluster, and the oldest cluster of each series.
_CCE_OLDEST = {27: (16, 20), 28: (15, 10), 29: (10, 10), 30: (6, 10), 31: (4, 0)}
_CCE_FIRST_SERIES = {">=2.7.57": 28, ">=2.1.41": 27}


@sign("no healthy devices present")
def refused_after_reboot(case: Case) -> Iterator[Hit]:
    """The kubelet had no healthy device for a pod that it had run before."""
    reboot = case.once(_reboot)
    if case.mentions(_DEVICE_FAULT) or (case.told(_KUBELET_RESTART) and not reboot):
        return
    for each in error_messages(case, _NO_DEVICES, _POD):
        if not reboot and _has_device_init_container(case, each):
            continue
        if each.found and _is_replaced(case, each.found) and not case.told(_REBOOT):
            yield Hit(Basis.OVER, (each.excerpt, cite(each.found, "has been replaced by a pod that runs")))
        elif reboot:
            yield each.hit(reboot)
        elif each.found and _ran_before(case, each.found):
            yield each.hit(cite(each.found, "had run on that node before"))
        elif case.once(_may_have_rebooted) and not _was_still_running(case, each):
            yield Hit(Basis.TOLD, (each.excerpt,))
    if reboot and (pods := _unexplained_refusal(case)) and case.mentions("gpu|nvidia") and not case.mentions(_VGPU):
        yield Hit(Basis.TOLD, (pods, reboot))


@sign("no healthy devices present")
def refused_after_kubelet_restart(case: Case) -> Iterator[Hit]:
    """The same refusal with no reboot, of a pod whose init container asks for a device."""
    if case.once(_reboot):
        return
    restart = case.told(_KUBELET_RESTART)
    for each in error_messages(case, _NO_DEVICES, _POD):
        if init := _has_device_init_container(case, each):
            if each.found and _is_replaced(case, each.found) and not restart:
                yield Hit(Basis.OVER, (each.excerpt, init))
            elif restart or not case.mentions(_DEVICE_FAULT):
                yield each.hit(init)
        elif (
            restart
            and not (each.found and dig(each.found.obj, "spec", "containers"))
            and not case.says("init ?-?container")
        ):
            yield Hit(Basis.TOLD, (each.excerpt, restart))
    if (
        restart
        and (pods := _unexplained_refusal(case))
        and case.mentions(r"init ?-?container")
        and case.mentions("gpu")
    ):
        yield Hit(Basis.TOLD, (pods, restart))


def _reboot(case: Case) -> Excerpt | None:
    events = (cite_event(each) for each in case.dump.events if each.reason == "Rebooted")
    return next(events, None) or case.told(_REBOOT)


def _may_have_rebooted(case: Case) -> bool:
    """A reboot is the usual cause of a bare error, but whoever writes a whole report would hint at one."""
    if case.is_survey or case.says(_REBOOT):
        return False
    hinted = case.told(r"maintenance|patch|restart|came (?:back|up)|shut ?down|outage|upgrad|\bboot|overnight")
    return bool(hinted) or sum(len(each.text) for each in case.text if len(each.text) > _GREETING) <= _BARE_ERROR


def _unexplained_refusal(case: Case) -> Excerpt | None:
    if case.is_survey or case.mentions(rf"Allocate failed|{_OTHER_CAUSES}"):
        return None
    return next((cite_row(row) for row in case.dump.rows("Pod") if _REFUSED in row["STATUS"]), case.told(_REFUSED))


def _has_device_init_container(case: Case, refusal: ErrorMessage) -> Excerpt | None:
    if refusal.found and dig(refusal.found.obj, "spec", "containers"):
        return _device_init_container([refusal.found])
    return case.once(_device_init_container_in_ticket)


def _device_init_container_in_ticket(case: Case) -> Excerpt | None:
    return _device_init_container(() if case.is_survey else case.dump.objects) or case.told(r"init ?-?container")


def _device_init_container(objects: Iterable[Found]) -> Excerpt | None:
    for found in objects:
        spec = dig(found.obj, "spec", "template", "spec") or dig(found.obj, "spec")
        if device := next((name for name in requests(spec, "initContainers") if "/" in name), None):
            return cite(found, f"has an init container that asks for {device}")
    return None


def _was_still_running(case: Case, refusal: ErrorMessage) -> bool:
    """A reboot leaves no container to kill."""
    return (refusal.namespace, refusal.name, "Killing") in case.once(_happened)


def _is_replaced(case: Case, pod: Found) -> bool:
    kind, name = owner(pod)
    if not name:
        return False
    controller = case.named(kind, pod.namespace, name)
    wanted = number(controller.obj, "spec", "replicas") if controller else 0
    return case.once(_running_by_owner)[pod.namespace, kind, name] >= max(1, wanted)


def _running_by_owner(case: Case) -> dict[tuple[str, str, str], int]:
    counts: dict[tuple[str, str, str], int] = defaultdict(int)
    for pod in case.dump.of_kind("Pod"):
        counts[(pod.namespace, *owner(pod))] += _POD.is_well(pod)
    return counts


def _ran_before(case: Case, pod: Found) -> bool:
    had_container = any(word(each, "containerID") for each in items(pod.obj, "status", "containerStatuses"))
    return had_container or (pod.namespace, pod.name, "Started") in case.once(_happened)


def _happened(case: Case) -> set[tuple[str, str, str]]:
    return {(each.namespace, each.name, each.reason) for each in case.dump.events}


def _cce_mismatch(case: Case) -> bool | None:
    """Whether a CCE cluster is too old for its GPU add-on. None if the versions at hand do not tell."""
    addon = case.dump.versions.get("cce-gpu-addon")
    cluster = case.dump.versions.get("cce") or (addon and case.dump.versions.get("kubernetes"))
    if "cce" not in case.dump.versions and not case.mentions(r"\bCCE\b|huawei|gpu-beta"):
        return None
    firsts = [first for line, first in _CCE_FIRST_SERIES.items() if not addon or addon.version.within(line)]
    if not firsts or not cluster:
        return None if firsts else False
    series, patch = cluster.version.minor, cluster.version.patch
    if series < firsts[0]:
        return True if addon else None
    if series not in _CCE_OLDEST:
        return False
    if patch is None or (patch == _CCE_OLDEST[series][0] and cluster.revision is None and _CCE_OLDEST[series][1]):
        return None
    return (True if addon else None) if (patch, cluster.revision or 0) < _CCE_OLDEST[series] else False


def _cce_rules_out(case: Case) -> str:
    return "by Huawei's table, this CCE cluster and its GPU add-on go together" if _cce_mismatch(case) is False else ""


@sign(ruled_out=_cce_rules_out)
def refused_vgpu_pods_pile_up(case: Case) -> Iterator[Hit]:
    """One workload has ever more pods that the kubelet refused, and they ask for virtual GPUs."""
    table: tuple[Excerpt, ...] = ()
    if mismatch := _cce_mismatch(case):
        addon = case.dump.versions["cce-gpu-addon"]
        table = (
            Excerpt.of(f"by Huawei's table, the cluster is too old for add-on {addon.version}", addon.evidence.place),
        )
    piles = defaultdict(list)
    for pod in case.dump.of_kind("Pod"):
        if word(pod.obj, "status", "reason") == _REFUSED and not re.search(
            _OTHER_CAUSES, word(pod.obj, "status", "message")
        ):
            marks = (
                *requests(dig(pod.obj, "spec")),
                *labels(pod),
                *annotations(pod),
                word(pod.obj, "status", "message"),
            )
            if re.search(_VGPU, " ".join(map(str, marks)), re.IGNORECASE):
                piles[(pod.namespace, *owner(pod))].append(pod)
    for pods in piles.values():
        if len(pods) >= _PILE:
            fact = f"is one of {len(pods)} vGPU pods that are {_REFUSED}"
            yield Hit(Basis.SHOWN, (cite(pods[0], fact), *table))
    if case.surveys("Pod") or case.mentions(_OTHER_CAUSES):
        return
    rows = [row for row in case.dump.rows("Pod") if _REFUSED in row["STATUS"]]
    many = case.told(
        r"\b(?:hundreds|thousands|dozens|\d{2,}|lots|loads|many|large number)\b[^.]{0,40}\bpods"
        r"|\bpil(?:e|es|ing|ed) up|accumulat|flood"
    )
    # People cut a long table short, so two pods of one owner stand for the rest.
    repeats = len(rows) >= _PILE or len({row.name.rpartition("-")[0] for row in rows}) < len(rows)
    pile = cite_row(rows[0]) if repeats else many if case.mentions(_REFUSED) else None
    failing = cite_row(rows[0]) if rows else case.told(rf"{_REFUSED}|\bpods?\b[^.]{{0,40}}\bfail")
    virtual = case.mentions(_VGPU)
    if pile and (virtual or mismatch or case.mentions(r"\bCCE\b")):
        yield Hit(Basis.QUOTED if virtual else Basis.TOLD, (pile, *table))
    elif failing and mismatch and (virtual or case.mentions(_REFUSED)):
        yield Hit(Basis.TOLD, (failing, *table))
