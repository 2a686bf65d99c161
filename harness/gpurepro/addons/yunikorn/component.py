"""What YuniKorn is known by."""

from gpurepro.model import Component, Ref

ADDON = Component(
    name="yunikorn",
    images=("docker.io/apache/yunikorn",),
    namespace="yunikorn",
    install=Ref("gpurepro.addons.yunikorn.install:INSTALLER"),
)
