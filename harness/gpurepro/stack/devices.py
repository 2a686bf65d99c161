"""The DRA devices of a pool's nodes, as a stack file gives them."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from gpurepro.stack.section import Section
from gpurepro.stack.values import AttributeName, DriverName, Quantity, SemanticVersion, Text, Whole

NVIDIA_DRIVER = "gpu.nvidia.com"
MAX_DEVICES = 1024
_MOST_FIELDS = 31  # Kubernetes allows 32, and a GPU gets a uuid


class Attribute(Section):
    """As Kubernetes has it: one value, under the name of its type."""

    string: Annotated[Text, Field(max_length=64)] | None = None
    whole: Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63), Whole] | None = Field(default=None, alias="int")
    switch: bool | None = Field(default=None, alias="bool")
    version: SemanticVersion | None = None

    @model_validator(mode="after")
    def _one_value(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("give one of string, int, bool and version")
        return self


def _typed(value: Any) -> Any:
    if isinstance(value, dict | Attribute):
        return value
    return {"bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "string": value}


class Devices(Section):
    """Like devices, on each node of a pool."""

    driver: DriverName = NVIDIA_DRIVER
    count: Annotated[int, Field(ge=0, le=MAX_DEVICES, strict=True), Whole] = 1
    attributes: dict[AttributeName, Annotated[Attribute, BeforeValidator(_typed)]] = {}
    capacity: dict[AttributeName, Quantity] = {}

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        if len((self.attributes.keys() - {"uuid"}) | self.capacity.keys()) > _MOST_FIELDS:
            raise ValueError(f"more attributes and capacities than the limit of {_MOST_FIELDS}")
        return self
