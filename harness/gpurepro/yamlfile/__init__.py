"""YAML and JSON that a person wrote, read as kubectl reads them. No error quotes a value: it may be a credential."""

from gpurepro.yamlfile.limits import MAX_DEPTH, MAX_EXPANSION, Budget
from gpurepro.yamlfile.reading import parse, parse_documents, parse_typed
from gpurepro.yamlfile.scalars import Spelled, keeping_spelling, needs_quotes, resolve
from gpurepro.yamlfile.source import Source

__all__ = [
    "MAX_DEPTH",
    "MAX_EXPANSION",
    "Budget",
    "Source",
    "Spelled",
    "keeping_spelling",
    "needs_quotes",
    "parse",
    "parse_documents",
    "parse_typed",
    "resolve",
]
