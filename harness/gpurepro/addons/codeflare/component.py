"""What CodeFlare is known by."""

from gpurepro.model import Component, Kind, Ref, Traces

APP_WRAPPER = Kind("workload.codeflare.dev/v1beta2", "AppWrapper")

_TRACES = Traces(
    called=r"codeflare(?:[ _-]sdk)?",
    releases=">=0.1,<1",
    packaged=r"\bcodeflare[_-]sdk(?:==|-| | Version: )(?=\d){version}",
    version_command="pip show codeflare-sdk",
)

ADDON = Component(
    name="codeflare",
    kinds=(APP_WRAPPER,),
    traces=_TRACES,
    install=Ref("gpurepro.addons.codeflare.install:INSTALLER"),
    messages=Ref("gpurepro.addons.codeflare.messages:MESSAGES"),
)
