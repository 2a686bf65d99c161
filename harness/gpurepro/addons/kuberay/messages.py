"""What KubeRay's operator prints."""

from gpurepro.causes.fragments import Message, Messages, Weight, advice

MESSAGES = Messages(
    grammars=(
        Message(
            "has failed",
            r"Job submission has failed\. Reason: ",
            advice.CONTAINER,
            "The pod that submits it to Ray has failed.",
            weight=Weight.SYMPTOM,
        ),
        Message(
            "terminated with exit code",
            r"Ray head pod container \S{1,63} terminated with exit code",
            advice.CONTAINER,
            "A container of its head pod has exited.",
        ),
        Message(
            "Invalid",
            r"InvalidRay(?:Cluster|Job|Service)(?:Spec|Metadata): ",
            advice.REJECTED,
            "KubeRay finds it invalid, and makes nothing for it.",
        ),
    ),
    owner_labels={"ray.io/cluster": "RayCluster"},
)
