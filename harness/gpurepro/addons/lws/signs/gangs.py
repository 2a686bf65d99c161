"""LeaderWorkerSets with `spec.scheduling`."""

from collections.abc import Iterator

from gpurepro.addons.lws.signs.objects import LWS, belongs
from gpurepro.model.fields import word
from gpurepro.objects import condition, is_true
from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import About, error_messages
from gpurepro.signs.fields import all_ready, cite
from gpurepro.signs.gangs import GANG_LOGGED, gang_subject, waiting_gangs
from gpurepro.signs.model import Basis, Hit, sign

_CREATED = "WorkloadSchedulingCreated"
_NOT_CREATED = (
    rf"{_CREATED}\W{{1,4}}(?:is |status\W{{1,4}})?False|\b(?:Workload|PodGroup)CreateFailed|\bAPINotAvailable"
    r"|UnsupportedProviderCapability|InvalidSchedulingConfiguration|ParentWorkloadNotReady|PodGroupCleanupBlocked"
)
_LEADER_WORKER_SET = About("LeaderWorkerSet", lambda found: is_true(found.obj, _CREATED), all_ready)


@sign("CreateFailed")
def scheduling_objects_missing(case: Case) -> Iterator[Hit]:
    for found in case.dump.objects:
        if (created := condition(found.obj, _CREATED)).get("status") == "False":
            fact = f"has {_CREATED}=False: {word(created, 'reason')}"
            yield Hit(Basis.SHOWN, (cite(found, fact),))
    for each in error_messages(case, _NOT_CREATED, _LEADER_WORKER_SET):
        if not (each.found and condition(each.found.obj, _CREATED)) and case.mentions(f"{LWS}|{_CREATED}"):
            yield each.hit()


@sign(*GANG_LOGGED)
def group_cannot_be_placed(case: Case) -> Iterator[Hit]:
    for gang in case.once(waiting_gangs):
        if belongs(case, gang.found):
            yield gang.hit(subject=gang_subject(gang), explains=True)
    told = case.told(
        r"\b(?:all|every|whole|leader and)\b[^.]{0,50}\bpending",
        rf"spec\.scheduling|{_CREATED}\W{{1,12}}True|native gang",
        LWS,
        unless="volcano|coscheduling|yunikorn|PersistentVolumeClaim",
    )
    if told and not case.is_survey:
        yield Hit(Basis.TOLD, (told,))
