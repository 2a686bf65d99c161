"""What Kubeflow Trainer's controller and webhook print."""

from dataclasses import replace

from gpurepro.causes.fragments import Message, Messages, advice
from gpurepro.causes.fragments.grammar import NAME

_RUNTIME = replace(advice.REFERENCE, ask="kubectl get clustertrainingruntimes,trainingruntimes {scope}")

MESSAGES = Messages(
    grammars=(
        *(
            Message(
                kind,
                rf"\b{kind}\.trainer\.kubeflow\.org \"(?P<name>{NAME})\" not found",
                _RUNTIME,
                f"It names the {kind} {{name}}, which does not exist.",
                kind,
            )
            for kind in ("ClusterTrainingRuntime", "TrainingRuntime")
        ),
        Message(
            "rainingRuntime",
            r"rainingRuntime must be created before the TrainJob|TrainingRuntime specified in TrainJob",
            _RUNTIME,
            "It names a runtime that does not exist.",
        ),
    )
)
