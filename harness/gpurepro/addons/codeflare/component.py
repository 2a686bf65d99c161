"""What CodeFlare is known by."""

from gpurepro.model import Component, Kind, Ref

APP_WRAPPER = Kind("workload.codeflare.dev/v1beta2", "AppWrapper")

ADDON = Component(name="codeflare", kinds=(APP_WRAPPER,), install=Ref("gpurepro.addons.codeflare.install:INSTALLER"))
