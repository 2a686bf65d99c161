from gpurepro.addons import lws
from gpurepro.addons.lws.signs import revision_label_too_long
from gpurepro.scenario import Check, Observation, Scenario, event, pages, remedy, wrong_remedy


class NameTooLong(Scenario):
    """A LeaderWorkerSet with a long name gets leaders and no workers.

    Each worker pod carries a label made of the name, the group's index and a revision hash of up to 10 characters.
    A label value holds 63, so the name may have 51 minus the digits of the highest group index.
    """

    id = "lws/name-too-long"
    needs = (lws,)
    source = pages.LWS_TROUBLESHOOTING
    signs = (revision_label_too_long,)
    confirm = (
        "kubectl get statefulsets  # those of the workers have no ready pod",
        "kubectl get events --field-selector reason=FailedCreate",
    )
    corrections = ("The limit is not `51 - int(replicas / 10)`: it is 50 for up to 10 groups, and 49 for up to 100.",)
    name = "of-52-".ljust(52, "n")

    def trigger(self) -> None:
        # Most hashes have 10 characters, so among 10 groups luck does not decide.
        self.serving = self.cluster.create(lws.leader_worker_set(self.name, groups=10))

    def symptom(self) -> Observation:
        """The object is accepted. A worker StatefulSet has `FailedCreate` events: `must be no more than 63`."""
        return event(self.cluster, "FailedCreate", "must be no more than 63", about=f"{self.name}-")

    def healthy(self) -> Observation:
        return lws.available(self.cluster, self.name)

    @remedy("Use a name of at most 50 characters, for up to 10 groups", documented=False)
    def shorten_to_50(self) -> None:
        self.rename(50)

    @wrong_remedy("Use a name of 51 characters", because="Only groups whose hash happens to be short get workers.")
    def shorten_to_51(self) -> Check:
        self.rename(51)
        return lambda: event(self.cluster, "SuccessfulCreate", about=self.name)

    def rename(self, length: int) -> None:
        self.cluster.delete(self.serving)
        self.name = f"of-{length}-".ljust(length, "n")
        self.trigger()
