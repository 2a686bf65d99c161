"""The errors that CodeFlare's SDK raises before it creates anything."""

from gpurepro.causes.fragments import Advice, Message, Messages
from gpurepro.causes.words import Cause

_MISSING = Advice(
    Cause.QUEUE_MISSING,
    "Pass the name of a LocalQueue as local_queue, or annotate one as the namespace's default.",
    "which LocalQueues the namespace has",
    "kubectl get localqueues {scope} -o yaml",
)

MESSAGES = Messages(
    grammars=(
        Message(
            "Default Local Queue",
            r"Default Local Queue with \S{1,80} true annotation not found",
            _MISSING,
            "It names no LocalQueue, and none is annotated as the default.",
        ),
        Message(
            "local_queue provided",
            r"local_queue provided does not exist or is not in this namespace",
            _MISSING,
            "The LocalQueue that it names is not in its namespace.",
        ),
    )
)
