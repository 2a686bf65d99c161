"""Secrets that an operator makes from a manifest. What they will hold is not known."""

from gpurepro.model.fields import word
from gpurepro.objects import Obj, name_of

_MAKERS = {"ExternalSecret": ("target", "name"), "Certificate": ("secretName",), "SealedSecret": ("name",)}


def secret_made_from(obj: Obj) -> str:
    """Its name, or nothing."""
    path = _MAKERS.get(obj["kind"])
    return word(obj, "spec", *path) or name_of(obj) if path else ""
