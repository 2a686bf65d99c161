"""Kueue as it runs beside cert-manager: with a certificate that it is given, and does not make.

Making one takes it seconds, as it writes the authority into five CRDs, three times over, and sleeps in between.
"""

import base64
import copy

from gpurepro.backends.base import Capability
from gpurepro.install.base import ClusterAccess
from gpurepro.install.edits import with_config
from gpurepro.install.layout import Layout
from gpurepro.model.kinds import SECRET
from gpurepro.objects import Obj, dig, namespace_of

EDIT = "a certificate supplied by gpurepro, with internalCertManagement off"

_RELEASES = ">=0.17,<0.20"  # others may look for it elsewhere
_SETTING = "internalCertManagement"
_SECRET, _VOLUME, _SERVICE = "kueue-webhook-server-cert", "cert", "kueue-webhook-service"
_METRICS, _VISIBILITY = "/etc/kueue/metrics/certs", "/visibility"


def can_supply(cluster: ClusterAccess) -> bool:
    """Only to the release's own manifests, and never against a setting of the user's."""
    spec = cluster.stack.addons["kueue"]
    return (
        spec.quick_start
        and not (spec.helm or spec.manifests or spec.config_file or _SETTING in spec.config)
        and cluster.stack.version("kueue").within(_RELEASES)
        and Capability.CERTIFICATE in cluster.backend.capabilities
    )


def is_supplied(deployment: Obj, layout: Layout) -> bool:
    return any(mount["mountPath"] == _METRICS for mount in layout.container(deployment).get("volumeMounts", ()))


def supplied(cluster: ClusterAccess, objects: list[Obj], layout: Layout) -> list[Obj]:
    def edited(obj: Obj) -> Obj:
        if layout.container(obj):
            return _mounting_it(obj, layout)
        if (obj["kind"], dig(obj, "metadata", "name")) == (SECRET.kind, _SECRET):
            files = cluster.backend.webhook_certificate(f"{_SERVICE}.{namespace_of(obj)}.svc")
            return obj | {"data": {name: base64.b64encode(text.encode()).decode() for name, text in files.items()}}
        return with_config(obj, {_SETTING: {"enable": False}}, layout)

    return [edited(obj) for obj in objects]


def _mounting_it(deployment: Obj, layout: Layout) -> Obj:
    """Its metrics and Visibility servers then expect a certificate too."""
    deployment = copy.deepcopy(deployment)
    manager = layout.container(deployment)
    manager["volumeMounts"] = [
        *(mount for mount in manager["volumeMounts"] if mount["mountPath"] != _VISIBILITY),
        *({"name": _VOLUME, "mountPath": path, "readOnly": True} for path in (_METRICS, _VISIBILITY)),
    ]
    return deployment
