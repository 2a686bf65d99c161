"""The shape of a stack file."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from gpurepro.stack.gpus import gpu_models
from gpurepro.text import unknown
from gpurepro.versions import Version
from gpurepro.yamlfile import as_numbers

KUBERNETES = "kubernetes"
MAX_NODES = 5000


def _version(value: Any) -> str:
    text = str(value).strip()
    Version.parse(text)
    return text


def _scalar(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _gpu_model(name: str) -> str:
    if name.upper() not in gpu_models():
        raise ValueError(unknown("GPU model", name, gpu_models()))
    return name.upper()


def _like(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {what}")
        return text

    return AfterValidator(check)


_LABEL_VALUE = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
Text = Annotated[str, BeforeValidator(_scalar)]
Words = Annotated[Text, _like(r"(?s).*\S.*", "a text with something in it")]
Passed = Annotated[dict[str, Any], BeforeValidator(as_numbers)]
VersionText = Annotated[str, BeforeValidator(_version)]
DnsLabel = Annotated[Text, _like(r"[a-z0-9]([-a-z0-9]{0,55}[a-z0-9])?", "a name of lower-case letters, digits and -")]
LabelKey = Annotated[Text, _like(rf"([-a-z0-9.]{{1,253}}/)?{_LABEL_VALUE}", "a valid Kubernetes key")]
LabelValue = Annotated[Text, _like(f"({_LABEL_VALUE})?", "a valid label value")]
Quantity = Annotated[Text, _like(r"\d+(\.\d+)?([KMGTPE]i|[numkMGTPE]|[eE]\d+)?", "a quantity, such as 8, 500m or 2Ti")]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=to_camel, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            if "version" in cls.model_fields and not isinstance(data, list | BaseModel):
                return {} if data is None else {"version": data}
            return data
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in keys:
                raise ValueError(unknown("key", str(key), keys))
        # A key with nothing after it is an empty section, which is how `helm:` asks for Helm.
        return {
            key: {} if value is None else value for key, value in data.items() if value is not None or key == "helm"
        }


class KubernetesSpec(_Section):
    version: VersionText
    feature_gates: dict[Annotated[str, _like(r"\w+", "a feature gate's name")], bool] = {}
    runtime_config: dict[str, Text] = {}


class Helm(_Section):
    values: Passed = {}


class AddonSpec(_Section):
    version: VersionText
    namespace: DnsLabel | None = None
    config: Passed = {}
    config_file: Path | None = None
    manifests: Path | None = None
    helm: Helm | None = None
    quick_start: bool = False
    """Allows edits to the release's own manifests that serve only a quicker start."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.helm and self.manifests:
            raise ValueError("give either helm or manifests, not both")
        return self

    @property
    def method(self) -> Literal["helm", "manifests"]:
        return "helm" if self.helm else "manifests"


class Taint(_Section):
    key: LabelKey
    value: LabelValue = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class NodePool(_Section):
    name: DnsLabel
    count: int = Field(default=1, ge=0, strict=True)
    gpu: Annotated[Text, AfterValidator(_gpu_model)] | None = None
    gpus: int | None = Field(default=None, ge=0, le=1024, strict=True)
    resources: dict[LabelKey, Quantity] = {}
    labels: dict[LabelKey, LabelValue] = {}
    taints: tuple[Taint, ...] | None = None
    """Left out, GPU nodes get the usual taint; an empty list means none."""


class Acceptance(_Section):
    """Something that the user knows of, and does not want to fail on."""

    what: Words
    because: Words
    until: date | None = None


class Assumption(_Section):
    """What a capture guessed, stood in for or left out. A rehearsal reports each as untested."""

    what: Words
    reason: Words


class Stack(_Section):
    format: Literal[1] = Field(default=1, alias="schema")
    kubernetes: KubernetesSpec
    addons: dict[str, AddonSpec] = {}
    nodes: tuple[NodePool, ...] | None = None
    manifests: Annotated[tuple[Path, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)] = ()
    accept: tuple[Acceptance, ...] = ()
    assumed: tuple[Assumption, ...] = ()
    stored_versions: dict[str, tuple[Text, ...]] = {}
    """By CRD, the API versions in which the mirrored cluster may still store objects."""

    @model_validator(mode="after")
    def _sane_nodes(self) -> Self:
        pools = self.nodes or ()
        if (total := sum(pool.count for pool in pools)) > MAX_NODES:
            raise ValueError(f"nodes: {total:,} nodes is more than the limit of {MAX_NODES:,}")
        names = [pool.name for pool in pools]
        if len(set(names)) < len(names):
            raise ValueError(f"nodes: two pools are named {max(names, key=names.count)!r}")
        return self

    @property
    def versions(self) -> dict[str, str]:
        """Each component's version, as it is written."""
        return {KUBERNETES: self.kubernetes.version} | {name: addon.version for name, addon in self.addons.items()}

    def version(self, component: str) -> Version:
        return Version.parse(self.versions[component])

    def as_data(self) -> dict[str, Any]:
        """What a stack file would hold."""
        data = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return {"schema": self.format, **data}
