"""LWS passes on the API server's refusals, and has no message of its own for a cause."""

from gpurepro.causes.fragments import Messages

MESSAGES = Messages(owner_labels={"leaderworkerset.sigs.k8s.io/name": "LeaderWorkerSet"})
