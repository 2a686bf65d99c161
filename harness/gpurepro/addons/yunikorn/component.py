"""What YuniKorn is known by."""

from gpurepro.model import Ask, Component, Ref, Traces

_TRACES = Traces(
    called="yunikorn",
    releases=">=0.8,<3",
    tag_prefix=r"(?:scheduler|admission)-(?:plugin-)?",
    logged=r"Build info: version={version}.{0,100}isPluginVersion",
    controller=r"yunikorn-(?:scheduler|admission)",
    goroutines=Ask(
        "whether YuniKorn's goroutines move: three dumps, 10 s apart, before any restart or state dump",
        "kubectl get --raw '/api/v1/namespaces/yunikorn/pods/SCHEDULER-POD:9080/proxy/debug/pprof/goroutine?debug=2'",
    ),
)

ADDON = Component(
    name="yunikorn",
    images=("docker.io/apache/yunikorn",),
    namespace="yunikorn",
    traces=_TRACES,
    config_value="yunikornDefaults",
    install=Ref("gpurepro.addons.yunikorn.install:INSTALLER"),
    messages=Ref("gpurepro.addons.yunikorn.messages:MESSAGES"),
    capture=Ref("gpurepro.addons.yunikorn.capture.hooks:CAPTURE"),
)
