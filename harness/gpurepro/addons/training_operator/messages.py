"""What Kubeflow's training operator prints."""

from gpurepro.causes.fragments import Message, Messages, Weight, advice

MESSAGES = Messages(
    grammars=(
        Message(
            "replica(s) failed",
            r"Job \S{1,320} (?:is|has) (?:failed|restarting) because \d{1,9} (?P<role>[A-Za-z]{1,20}) replica\(s\)",
            advice.CONTAINER,
            "A pod of its {role} replicas has failed.",
            weight=Weight.SYMPTOM,
        ),
        Message(
            "specified backoff limit",
            r"Job \S{1,320} has failed because it has reached the specified backoff limit",
            advice.CONTAINER,
            "Its pods failed more often than its backoffLimit allows.",
            weight=Weight.SYMPTOM,
        ),
    )
)
