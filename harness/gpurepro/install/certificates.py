"""Standing in for cert-manager, from which an add-on may be set to take its certificates."""

import base64
from collections.abc import Sequence

from gpurepro.backends.base import Capability
from gpurepro.errors import LacksCapability
from gpurepro.install.base import ClusterAccess
from gpurepro.model.fields import word
from gpurepro.model.kinds import NAMESPACE, SECRET, group_kind_of
from gpurepro.objects import Obj, describe, namespace_of

_CERTIFICATE = ("cert-manager.io", "Certificate")


def issue_certificates(cluster: ClusterAccess, addon: str, objects: Sequence[Obj], namespace: str) -> None:
    """From the cluster's own authority, which its API server trusts with no `caBundle`."""
    for obj in objects:
        if group_kind_of(obj) != _CERTIFICATE:
            continue
        if Capability.CERTIFICATE not in cluster.backend.capabilities:
            raise LacksCapability(f"{addon} needs cert-manager, which this backend cannot stand in for")
        secret = SECRET.new(word(obj, "spec", "secretName"), namespace_of(obj) or namespace)
        if not cluster.api.current(secret):
            files = cluster.backend.webhook_certificate(word(obj, "spec", "dnsNames", 0) or addon)
            cluster.api.apply(NAMESPACE.new(namespace_of(secret)))
            cluster.api.apply(
                secret | {"data": {name: base64.b64encode(text.encode()).decode() for name, text in files.items()}}
            )
            cluster.edits.append(f"{addon}: issued {describe(obj)} in cert-manager's place")
