from collections.abc import Iterator

from gpurepro.addons import jobset, kueue
from gpurepro.addons.kueue.signs.objects import holds_quota, workloads_by_owner
from gpurepro.model.fields import items, number
from gpurepro.scenario import Affected, Observation, Scenario, pages, remedy, running
from gpurepro.signs import Case, Hit, shown, sign

TRAINING = kueue.queued(jobset.job_set("training", jobs=2, pods_each=1, gpus=1))
TRAINING["spec"]["failurePolicy"] = {"maxRestarts": 3}
TRAINING["spec"]["replicatedJobs"][0]["template"]["spec"]["backoffLimit"] = 0
TRAINING["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["restartPolicy"] = "Never"


class JobsetRestartExceedsQuota(Scenario):
    """A JobSet that restarts after one of its Jobs has succeeded runs past its queue's quota.

    Kueue gives a succeeded Job's quota to others. A restart runs that Job again, and Kueue's own webhook does not let
    it take the quota back.
    """

    id = "kueue/jobset-restart-exceeds-quota"
    needs = (kueue, jobset)
    source = pages.github("kubernetes-sigs/kueue", 14609)
    affected = (Affected("kueue", ">=0.4", unless_gate_off="ReclaimablePods"),)
    pins = {"kueue": "0.19.1", "jobset": "0.12.0"}
    confirm = ("kubectl get workloads -o yaml  # reclaimablePods, although no Job of the JobSet has succeeded",)

    def arrange(self) -> None:
        kueue.unless_unmanaged(self.cluster, "JobSet")
        kueue.create_queue(self.cluster, gpus=2)
        self.cluster.start(TRAINING, pods=2)
        self.cluster.create(kueue.job("next", gpus=1))

    def trigger(self) -> None:
        self.cluster.finish("training", pods=1)
        self.cluster.await_rest()
        self.cluster.fail(self.cluster.pods("training")[-1])

    def symptom(self) -> Observation:
        """Three GPUs are in use under a quota of two. Kueue logs `reclaimablePods` ... `cannot be removed`."""
        return running(self.cluster, "training", pods=2) & running(self.cluster, "next")

    def healthy(self) -> Observation:
        whole, other = running(self.cluster, "training", pods=2), running(self.cluster, "next")
        return (whole & ~other) | (other & kueue.workload_says(self.cluster, "training", "QuotaReserved", "False"))

    @remedy("Submit the JobSet again", documented=False)
    def resubmit(self) -> None:
        """It then waits for all of its quota."""
        self.cluster.resubmit(TRAINING)

    @sign()
    @staticmethod
    def gave_back_what_it_uses(case: Case) -> Iterator[Hit]:
        for found in case.dump.of_kind("JobSet"):
            workload = case.once(workloads_by_owner).get((found.namespace, "JobSet", found.name))
            if workload and holds_quota(workload) and number(found.obj, "status", "restarts"):
                jobs = items(found.obj, "status", "replicatedJobsStatus")
                none_done = {each.get("name") for each in jobs if not number(each, "succeeded")}
                if any(each.get("name") in none_done for each in items(workload.obj, "status", "reclaimablePods")):
                    yield shown(workload, "has given back the quota of Jobs that run again")
