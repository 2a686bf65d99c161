"""CRDs without their fields' descriptions, which are most of their size and serve only `kubectl explain`."""

import copy

from gpurepro.model.kinds import CRD
from gpurepro.objects import Obj, dig

EDIT = "CRDs without descriptions"


def undescribed(objects: list[Obj]) -> list[Obj]:
    objects = copy.deepcopy(objects)
    for version in (each for obj in objects if obj["kind"] == CRD.kind for each in obj["spec"]["versions"]):
        _strip(dig(version, "schema", "openAPIV3Schema"))
    return objects


def _strip(schema: object) -> None:
    """By the schema's structure, since a field or a default's key may be named `description` too."""
    if isinstance(schema, dict):
        schema.pop("description", None)
        for inner in (*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")):
            _strip(inner)
