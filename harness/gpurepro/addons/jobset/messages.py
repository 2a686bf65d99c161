"""What JobSet's controller and webhooks print."""

from dataclasses import replace

from gpurepro.causes.fragments import Message, Messages, Weight, advice
from gpurepro.causes.words import Cause

MESSAGES = Messages(
    grammars=(
        Message(
            " pod",
            r"leader pod not yet scheduled, not creating follower pod|expected 1 leader pod \S{1,320} but got \d"
            r"|follower pod node selector not set",
            replace(
                advice.GANG,
                fix="Get the first pod of each of its Jobs scheduled.",
                unsettled="why the first pod is not scheduled",
                ask="kubectl get nodes,pods -A -o yaml",
            ),
            "With exclusive placement, its other pods are not made until the first has a node.",
            weight=Weight.SYMPTOM,
            instead_of=Cause.REJECTED,
        ),
        Message(
            "jobset failed due to",
            r"jobset failed due to (?:reaching max number of restarts|one or more job failures)",
            advice.CONTAINER,
            "Its Jobs have failed.",
            weight=Weight.SYMPTOM,
        ),
    ),
    owner_labels={"jobset.sigs.k8s.io/jobset-name": "JobSet"},
)
