"""The pages that scenarios come from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    title: str
    url: str | None = None


def github(repository: str, number: int) -> Page:
    """An issue or pull request. GitHub redirects from one to the other."""
    return Page(f"{repository}#{number}", f"https://github.com/{repository}/issues/{number}")


def kueue_docs(title: str, path: str) -> Page:
    return Page(f"Kueue: {title}", f"https://kueue.sigs.k8s.io/docs/{path}")


ALAUDA_KUEUE = Page("Alauda AI: Troubleshooting common problems with Kueue")
HUAWEI_VGPU = Page("Huawei Cloud CCE FAQ: pods that fail under even scheduling on virtual GPUs")
LWS_TROUBLESHOOTING = Page("LeaderWorkerSet: Troubleshooting", "https://lws.sigs.k8s.io/docs/troubleshooting/")
PENDING_GPU_WORKLOADS = Page("Pending GPU workloads, a platform team's runbook")
YUNIKORN_2521 = Page("YUNIKORN-2521: Scheduler deadlock", "https://issues.apache.org/jira/browse/YUNIKORN-2521")
