"""What Argo CD is known by."""

from gpurepro.model import Component, Kind, Ref

APPLICATION = Kind("argoproj.io/v1alpha1", "Application", "app")

ADDON = Component(
    name="argocd",
    images=("quay.io/argoproj/argocd",),
    namespace="argocd",
    kinds=(APPLICATION,),
    install=Ref("gpurepro.addons.argocd.install:INSTALLER"),
    causes=Ref("gpurepro.addons.argocd.causes:CAUSES"),
)
