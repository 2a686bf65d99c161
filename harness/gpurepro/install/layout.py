"""How to find an operator's parts among its manifests."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gpurepro.model.fields import items, mapping, word
from gpurepro.model.kinds import CONFIG_MAP, DEPLOYMENT
from gpurepro.objects import Obj, dig, name_of

CONFIG_KEY = "controller_manager_config.yaml"


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The defaults are Kubebuilder's."""

    deployment: str = "controller-manager"
    """How its name ends. That decides only between several with such a container, since users rename it."""
    containers: tuple[str, ...] = ("manager",)
    """What the controller's container is called, in the manifests or in the chart."""
    config_key: str = CONFIG_KEY
    """Of its configuration file, in a ConfigMap. Empty if it takes none."""
    metrics_port: int = 8443
    """Served by HTTPS or plain HTTP."""
    shipped_namespace: str = ""
    """The one in its manifests, if that is not the component's."""

    def container(self, obj: Obj) -> Obj:
        """The controller's container, if this is a Deployment that has one."""
        containers = items(obj, "spec", "template", "spec", "containers") if obj["kind"] == DEPLOYMENT.kind else []
        return next((each for each in containers if each.get("name") in self.containers), {})

    def deployment_in(self, objects: Iterable[Obj]) -> Obj | None:
        candidates = filter(self.container, objects)
        return min(candidates, key=lambda each: not name_of(each).endswith(self.deployment), default=None)

    def is_config(self, obj: Obj) -> bool:
        return obj["kind"] == CONFIG_MAP.kind and self.config_key in mapping(obj, "data")


def flag_values(container: Obj, flag: str) -> list[str]:
    """Each value that its command line gives a flag, in any of the ways that Go takes one."""
    words = [str(each) for key in ("command", "args") for each in dig(container, key, default=[])]
    return [
        following if given[1] is None else given[1]
        for each, following in zip(words, [*words[1:], ""], strict=False)
        if (given := re.fullmatch(rf"--?{re.escape(flag)}(?:=(.*))?", each))
    ]


def variable(container: Obj, name: str) -> str:
    return next((word(each, "value") for each in reversed(items(container, "env")) if each.get("name") == name), "")
