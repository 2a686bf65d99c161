"""What Argo CD is known by."""

from gpurepro.model import Ask, Component, Kind, Ref, Shape, Traces

APPLICATION = Kind("argoproj.io/v1alpha1", "Application", "app")

_TRACES = Traces(
    called=r"argo[ -]?cd",
    releases=">=1,<5",
    chart="argo-cd",
    logged=r"Argo ?CD [\w ]{1,40} is starting.{0,300}?version\"?[:=]\"?{version}",
    reported=r"\bargocd-server: {version}",
    client=r"argocd: v[\d.]+\+",
    controller="argocd-application-controller",
    config_maps=r"^argocd-(?:cmd-params-)?cm$",
    shapes=(
        Shape(
            APPLICATION,
            ("status.sync", "status.operationState"),
            columns=(("SYNC STATUS",), ("PROJECT", "SYNCPOLICY")),
            labels={
                "Sync Status": "status.sync.status",
                "Health Status": "status.health.status",
                "Phase": "status.operationState.phase",
                "Message": "status.operationState.message",
            },
        ),
    ),
    titles=("SYNC STATUS", "HEALTH STATUS"),
    asks=(Ask("Argo CD's syncs", "kubectl get applications.argoproj.io -A -o yaml", APPLICATION),),
)

ADDON = Component(
    name="argocd",
    images=("quay.io/argoproj/argocd",),
    namespace="argocd",
    kinds=(APPLICATION,),
    traces=_TRACES,
    install=Ref("gpurepro.addons.argocd.install:INSTALLER"),
    messages=Ref("gpurepro.addons.argocd.messages:MESSAGES"),
    causes=Ref("gpurepro.addons.argocd.causes:CAUSES"),
    capture=Ref("gpurepro.addons.argocd.capture:CAPTURE"),
)
