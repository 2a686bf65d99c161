"""How much a text may stand for."""

from dataclasses import dataclass

from gpurepro.yamlfile.source import Mistake

MAX_DEPTH = 200
MAX_VALUES = 3_000_000
# Aliases let a small file stand for a huge value. Real files stay far below this many characters for each of theirs.
MAX_EXPANSION = 10
_MAX_ALIASED = 64 << 20


@dataclass
class Budget:
    """Files that are read together share one."""

    values: int = 0
    """Keys, scalars, lists and mappings."""
    aliased: int = 0
    """The characters that aliases have stood for."""
    may_alias: int = 1_000_000

    def allow_for(self, text: str) -> None:
        self.may_alias = min(self.may_alias + MAX_EXPANSION * len(text), _MAX_ALIASED)

    def check(self, line: int, depth: int) -> None:
        if self.aliased > self.may_alias:
            raise Mistake(line, f"YAML aliases expand past the limit of {self.may_alias:,} characters")
        if self.values > MAX_VALUES:
            cause = ", with what aliases expand to" if self.aliased else ""
            raise Mistake(line, f"more than the limit of {MAX_VALUES:,} keys and values in all{cause}")
        if depth > MAX_DEPTH:
            raise Mistake(line, f"nested deeper than the limit of {MAX_DEPTH} levels")
