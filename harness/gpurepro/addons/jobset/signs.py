"""What the signs of JobSet's failures share."""

from collections.abc import Iterator

from gpurepro.dump import Excerpt, Found
from gpurepro.model.fields import number
from gpurepro.signs.case import Case
from gpurepro.signs.fields import cite_event, owner


def follower_refusals(case: Case) -> Iterator[tuple[Excerpt, list[Found]]]:
    """For each of a JobSet's Jobs that still lacks pods, the webhook's refusal and the pods that it has."""
    refused = (each for each in case.dump.events if each.reason == "FailedCreate" and "pod.kb.io" in each.message)
    for event in {(each.namespace, each.name): each for each in refused}.values():
        job = case.named("Job", event.namespace, event.name)
        if (
            job
            and owner(job)[0] == "JobSet"
            and number(job.obj, "status", "active") < number(job.obj, "spec", "parallelism")
        ):
            yield (
                cite_event(event, "says that the webhook refuses its pods"),
                case.pods_of(job.namespace, "Job", job.name),
            )
