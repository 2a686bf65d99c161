"""YAML that reads back as it was meant, by kubectl and by gpurepro."""

from typing import Any

import yaml

from gpurepro.yamlfile.scalars import Spelled, needs_quotes


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else "'" if needs_quotes(text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_spelled(self, text: Spelled) -> yaml.ScalarNode:
        """Without quotes, as it came."""
        tag = self.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        return self.represent_scalar(tag, str(text))


class _IndentingDumper(_Dumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Spelled, _Dumper.represent_spelled)


def as_yaml(*documents: Any, indent_lists: bool = False, width: int = 120) -> str:
    return yaml.dump_all(documents, Dumper=_IndentingDumper if indent_lists else _Dumper, sort_keys=False, width=width)
