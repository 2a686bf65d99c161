"""How an add-on was installed, and what may be kept of its controller's settings."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gpurepro.capturing.rules import DURATION, FLAG, GATES, NAME, NUMBER, OTHER, Rule, each, inert, like, one_of
from gpurepro.errors import BadInput
from gpurepro.model.fields import mapping
from gpurepro.objects import Obj
from gpurepro.yamlfile import parse_documents

# The replay has no registry, monitoring or dashboard, names its own release, and times the probes itself.
SITE_VALUES = each(
    "nameOverride fullnameOverride image imagePullSecrets podAnnotations priorityClassName enablePrometheus "
    "podSecurityContext securityContext containerSecurityContext readinessProbe livenessProbe podDisruptionBudget "
    "metrics metricsService enableCertManager certManager prometheus",
    inert,
)


def configuration_rule(group: str) -> dict[str, Rule]:
    """The fields of a configuration file that come with controller-runtime. `group` is a pattern."""
    return {
        "apiVersion": like(rf"{group}/v\d((alpha|beta)\d)?"),
        "kind": one_of("Configuration"),
        # These tie a controller to its surroundings.
        **each("namespace internalCertManagement certManagement webhook health pprofBindAddress tls", inert),
        "leaderElection": {
            "leaderElect": FLAG,
            "resourceName": NAME,  # not every controller has a default
            **each("leaseDuration renewDeadline retryPeriod", DURATION),
            OTHER: inert,
        },
        "metrics": {OTHER: inert},
        "clientConnection": each("qps burst", NUMBER),
        "featureGates": GATES,
    }


@dataclass(frozen=True)
class Release:
    """Of a Helm chart."""

    namespace: str = ""
    values: Obj = field(default_factory=dict)
    """As a GitOps tool declares them."""
    more_elsewhere: bool = False


@dataclass(frozen=True)
class Controller:
    """What a chart's values may have set, as the dump shows it. What is as usual is empty."""

    replicas: int | None
    resources: Obj
    placement: Obj
    gates: dict[str, bool]
    configuration: Obj


@dataclass(frozen=True, kw_only=True)
class ControllerRules:
    configuration: Mapping[str, Rule] | None = None
    """Of its configuration file, whose API group begins `config.NAME.`."""
    configured_in: str = ">=0"
    """The releases that mount that file."""
    weighty_flags: tuple[str, ...] = ()
    """Flags that change what it does. A replay runs without them, and says so."""
    helm_values: Mapping[str, Rule] | None = None
    """Without a rule, the replay installs it from manifests."""
    configuration_value: tuple[str, ...] = ()
    """The path of the Helm value that holds its configuration file as text."""
    shown_values: Callable[[Controller], Obj] = lambda _: {}
    """The values that would have made the controller so."""


@dataclass
class Installation:
    """A section of the stack file."""

    version: str
    guess: str = ""
    """Why the version is one."""
    settings: Obj = field(default_factory=dict)
    """Its other keys."""
    configuration: Obj | None = None
    """The controller's configuration, to be written as a file of its own."""
    dropped: frozenset[str] = frozenset()
    """The sections of that configuration that were not kept."""
    gates: dict[str, bool] = field(default_factory=dict)
    """Those on the controller's command line. Any that its component leaves here are not replayed."""


def parsed_mapping(text: Any) -> Obj:
    """Of YAML that an object holds as text. Empty if it is none."""
    with suppress(BadInput):
        return mapping(parse_documents(text, "") if isinstance(text, str) else [], 0)
    return {}


def is_chart(name: str, chart: Any) -> bool:
    return str(chart).rpartition("/")[2] == name
