"""The shape of a stack file."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gpurepro.objects import Obj, name_of, namespace_of
from gpurepro.stack.devices import Devices
from gpurepro.stack.gpus import gpu_models
from gpurepro.stack.section import Section
from gpurepro.stack.sharing import Mig, TimeSlicing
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
from gpurepro.text import read_text
from gpurepro.versions import Version
from gpurepro.yamlfile import parse_documents

KUBERNETES = "kubernetes"
MAX_NODES = 5000
CrdPolicy = Literal["skip", "create", "replace"]
MAX_DEVICES_IN_ALL = 500_000


class KubernetesSpec(Section):
    version: VersionText
    feature_gates: dict[GateName, bool] = {}
    runtime_config: dict[str, Text] = {}


class Helm(Section):
    values: HelmValues = {}
    template: bool = False
    """The chart is rendered and applied, and there is no Helm release."""
    release: Annotated[Words, Field(max_length=53)] | None = None
    chart: FilePath | None = None
    """A copy of the user's, in place of the release's."""
    crds: CrdPolicy = "create"
    """For the chart's crds/ folder, when it is installed or rendered."""
    upgrade_crds: CrdPolicy = "skip"
    patches: tuple[Configuration, ...] = ()
    """kustomize's, for what the chart renders."""


class AddonSpec(Section):
    version: VersionText
    namespace: DnsLabel | None = None
    config: Configuration = {}
    config_file: FilePath | None = None
    manifests: FilePath | None = None
    helm: Helm | None = None
    quick_start: bool = False
    """Allows edits to the release's own manifests that serve only a quicker start."""
    autoscaler: bool = False
    """Something stands in for one, and grants every request for nodes."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.helm and self.manifests and not self.helm.template:
            raise ValueError("give either helm or manifests, not both")
        return self

    @property
    def method(self) -> Literal["helm", "manifests"]:
        """A chart that is only rendered gives manifests."""
        return "helm" if self.helm and not self.helm.template else "manifests"

    def config_documents(self) -> list[Any]:
        """Those of `config_file`, if there is one."""
        file = self.config_file
        return parse_documents(read_text(file, limit_mib=1), str(file)) if file else []


RACK_LABEL, BLOCK_LABEL = "cloud.provider.com/topology-rack", "cloud.provider.com/topology-block"
TopologyPolicy = Literal["none", "best-effort", "restricted", "single-numa-node"]


class Taint(Section):
    key: LabelKey
    value: LabelValue = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class NodePool(Section):
    name: DnsLabel
    count: Count = 1
    gpu: GpuModelName | None = None
    gpus: Annotated[int, Field(ge=0, le=1024, strict=True), Whole] | None = None
    resources: dict[LabelKey, Quantity] = {}
    labels: dict[LabelKey, LabelValue] = {}
    taints: tuple[Taint, ...] | None = None
    """Left out, GPU nodes get the usual taint; an empty list means none."""
    cordoned: bool = False
    dra: bool = False
    """Its GPUs are DRA devices, and no extended resource."""
    devices: Annotated[tuple[Devices, ...], OneOrMany] = ()
    racks: Count = 0
    blocks: Count = 0
    rack_label: LabelKey = RACK_LABEL
    block_label: LabelKey = BLOCK_LABEL
    mig: Mig | None = None
    time_slicing: TimeSlicing | None = None

    @model_validator(mode="after")
    def _domains_can_be_filled(self) -> Self:
        if self.racks > self.count:
            raise InnerMistake(("racks",), f"{self.count} nodes cannot fill {self.racks} racks")
        if self.blocks > (parts := self.racks or self.count):
            what = "racks" if self.racks else "nodes"
            raise InnerMistake(("blocks",), f"{parts} {what} cannot fill {self.blocks} blocks")
        return self

    @model_validator(mode="after")
    def _divides_gpus(self) -> Self:
        for key in (key for key, given in (("mig", self.mig), ("timeSlicing", self.time_slicing)) if given):
            if self.dra or not self.gpu_count:
                raise InnerMistake((key,), "this is the device plugin's, so the pool needs GPUs and no `dra`")
        if self.mig and self.gpu and gpu_models()[self.gpu].labels["nvidia.com/mig.capable"] != "true":
            raise InnerMistake(("mig",), f"the {self.gpu} has no MIG")
        return self

    @model_validator(mode="after")
    def _dra_has_gpus(self) -> Self:
        if self.dra and not (self.gpu or self.gpus):
            raise InnerMistake(("dra",), "this pool has no GPUs to publish; give `gpu` or `gpus`")
        return self

    @property
    def gpu_count(self) -> int:
        """On each node."""
        return self.gpus if self.gpus is not None else gpu_models()[self.gpu].gpus if self.gpu else 0


class RealNode(Section):
    """GPUs under the real kubelet, from a device plugin with no hardware behind it."""

    gpus: Annotated[int, Field(ge=1, le=1024, strict=True), Whole]
    numa_nodes: Annotated[int, Field(ge=0, le=8, strict=True), Whole] = 0
    """The GPUs are spread evenly over them. With none, the plugin gives no hints."""
    topology_manager_policy: TopologyPolicy = "none"


class Missing(Section):
    """An object that is referred to and known not to exist, so that a replay supplies no stand-in."""

    kind: Words
    name: Words
    namespace: Words | None = None


class Acceptance(Section):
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


class Assumption(Section):
    """What a capture guessed, stood in for or left out. A rehearsal reports each as untested."""

    what: Words
    reason: Words


class Stack(Section):
    format: Annotated[Literal[1], Whole] = Field(default=1, alias="schema")
    kubernetes: KubernetesSpec
    addons: dict[str, AddonSpec] = {}
    nodes: tuple[NodePool, ...] | None = None
    real_node: RealNode | None = None
    manifests: Annotated[tuple[FilePath, ...], OneOrMany] = ()
    accept: Annotated[tuple[Acceptance, ...], OneOrMany] = ()
    assumed: Annotated[tuple[Assumption, ...], OneOrMany] = ()
    stored_versions: dict[CrdName, Annotated[tuple[ApiVersion, ...], OneOrMany]] = {}
    """By CRD, the API versions in which the mirrored cluster may still store objects."""
    missing: Annotated[tuple[Missing, ...], OneOrMany] = ()

    @model_validator(mode="after")
    def _sane_nodes(self) -> Self:
        pools = self.nodes or ()
        if (total := sum(pool.count for pool in pools)) > MAX_NODES:
            raise InnerMistake(("nodes",), f"{total:,} nodes is more than the limit of {MAX_NODES:,}")
        devices = sum(pool.count * sum(each.count for each in pool.devices) for pool in pools)
        if devices > MAX_DEVICES_IN_ALL:
            raise InnerMistake(("nodes",), f"{devices:,} devices is more than the limit of {MAX_DEVICES_IN_ALL:,}")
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

    def lacks(self, obj: Obj) -> bool:
        """Whether `missing` names it. An entry with no namespace holds in all of them."""
        return any(
            (each.kind.lower(), each.name) == (obj["kind"].lower(), name_of(obj))
            and each.namespace in (None, namespace_of(obj) or each.namespace)
            for each in self.missing
        )

    def as_data(self) -> dict[str, Any]:
        """What a stack file would hold."""
        data = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return {"schema": self.format, **data}


class PlatformStack(Stack):
    platform: FilePath
    vars: dict[str, Text] = {}


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, times in Counter(names).items() if times > 1), None)
