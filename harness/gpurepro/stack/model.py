"""The shape of a stack file."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from gpurepro.stack.values import (
    ApiVersion,
    Configuration,
    Count,
    CrdName,
    Date,
    DnsLabel,
    FilePath,
    GateName,
    GpuModelName,
    HelmValues,
    InnerMistake,
    LabelKey,
    LabelValue,
    OneOrMany,
    Quantity,
    Text,
    VersionText,
    Whole,
    Words,
)
from gpurepro.text import unknown
from gpurepro.versions import Version

KUBERNETES = "kubernetes"
MAX_NODES = 5000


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
                if data[key] is None and not re.fullmatch(r"[a-zA-Z]{1,16}", key):
                    # Within braces, what follows a comma becomes a key: it is the rest of someone's value.
                    raise InnerMistake((), "a key has no value; put a text that holds a comma in quotes", near=key)
                raise InnerMistake((), unknown("key", key[:80], keys), near=key)
        # A key with nothing after it is an empty section, which is how `helm:` asks for Helm.
        return {
            key: {} if value is None else value for key, value in data.items() if value is not None or key == "helm"
        }


class KubernetesSpec(_Section):
    version: VersionText
    feature_gates: dict[GateName, bool] = {}
    runtime_config: dict[str, Text] = {}


class Helm(_Section):
    values: HelmValues = {}


class AddonSpec(_Section):
    version: VersionText
    namespace: DnsLabel | None = None
    config: Configuration = {}
    config_file: FilePath | None = None
    manifests: FilePath | None = None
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
    count: Count = 1
    gpu: GpuModelName | None = None
    gpus: Annotated[int, Field(ge=0, le=1024, strict=True), Whole] | None = None
    resources: dict[LabelKey, Quantity] = {}
    labels: dict[LabelKey, LabelValue] = {}
    taints: tuple[Taint, ...] | None = None
    """Left out, GPU nodes get the usual taint; an empty list means none."""


class Acceptance(_Section):
    """Something that the user knows of, and does not want to fail on."""

    what: Words
    because: Words
    until: Date | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_a_reason(cls, data: Any) -> Any:
        bare = isinstance(data, dict) and data.keys() <= {"what", "because", "until"} and data.get("because") is None
        if bare or isinstance(data, str):
            raise ValueError("needs a reason; write {what: ID, because: WHY}")
        return data


class Assumption(_Section):
    """What a capture guessed, stood in for or left out. A rehearsal reports each as untested."""

    what: Words
    reason: Words


class Stack(_Section):
    format: Annotated[Literal[1], Whole] = Field(default=1, alias="schema")
    kubernetes: KubernetesSpec
    addons: dict[str, AddonSpec] = {}
    nodes: tuple[NodePool, ...] | None = None
    manifests: Annotated[tuple[FilePath, ...], OneOrMany] = ()
    accept: Annotated[tuple[Acceptance, ...], OneOrMany] = ()
    assumed: Annotated[tuple[Assumption, ...], OneOrMany] = ()
    stored_versions: dict[CrdName, Annotated[tuple[ApiVersion, ...], OneOrMany]] = {}
    """By CRD, the API versions in which the mirrored cluster may still store objects."""

    @model_validator(mode="after")
    def _sane_nodes(self) -> Self:
        pools = self.nodes or ()
        if (total := sum(pool.count for pool in pools)) > MAX_NODES:
            raise InnerMistake(("nodes",), f"{total:,} nodes is more than the limit of {MAX_NODES:,}")
        if name := _repeated(pool.name for pool in pools):
            raise InnerMistake(("nodes",), f"two pools are named {name!r}")
        return self

    @model_validator(mode="after")
    def _accepted_once(self) -> Self:
        if what := _repeated(each.what for each in self.accept):
            raise InnerMistake(("accept",), f"two entries are for {what!r}")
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


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, times in Counter(names).items() if times > 1), None)
