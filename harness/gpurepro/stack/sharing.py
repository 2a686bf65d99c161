"""The two ways in which NVIDIA's device plugin divides a GPU, as a stack file gives them."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gpurepro.stack.section import Section
from gpurepro.stack.values import InnerMistake, Whole

MIG_PROFILE = re.compile(r"([1-7])g\.([1-9]\d{0,2})gb")
_SLICES = 7


class Mig(Section):
    profiles: dict[str, Annotated[int, Field(ge=1, strict=True), Whole]]
    """How many instances of each are on each GPU."""
    strategy: Literal["mixed", "single"] = "mixed"

    @model_validator(mode="after")
    def _fits_a_gpu(self) -> Self:
        matches = [MIG_PROFILE.fullmatch(name) for name in self.profiles]
        if not matches or not all(matches):
            raise InnerMistake(("profiles",), "give each profile with its number, such as {1g.10gb: 7}")
        if (slices := sum(int(each[1]) * self.profiles[each[0]] for each in matches if each)) > _SLICES:
            raise InnerMistake(("profiles",), f"these take {slices} slices, and a GPU has {_SLICES}")
        if self.strategy == "single" and len(matches) > 1:
            raise InnerMistake(("profiles",), "the strategy `single` takes one profile")
        return self


class TimeSlicing(Section):
    replicas: Annotated[int, Field(ge=2, le=1024, strict=True), Whole]
    rename_by_default: bool = False
