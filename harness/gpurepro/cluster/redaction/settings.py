"""Which of an add-on's settings may be shown, whether a configuration file or Helm's values hold them."""

import re
from collections.abc import Callable
from typing import Any

from gpurepro.cluster.redaction.lists import lists
from gpurepro.cluster.redaction.text import REDACTED
from gpurepro.errors import BadInput
from gpurepro.objects import dig
from gpurepro.yamlfile import parse_documents

Withhold = Callable[[Any], None]
"""Is told of each value that is not shown."""

_SHOWN_VALUE = re.compile(r"(\d{1,4}(\.\d{1,3})?(ms|s|m|h))+|:\d{1,5}|")
_COUNT = re.compile(r".*(port|seconds|qps|burst|count|replicas|applications)", re.IGNORECASE)
_USER_AND_PASSWORD = re.compile(r"^(\w+://)?(.*)@(?!sha\d+:)", re.DOTALL)


def shown_setting(path: str, value: Any, withhold: Withhold = lambda _: None) -> Any:
    """The value of the setting at a dotted path, with each part that is not allowed in replaced."""
    if isinstance(value, dict):
        return {key: shown_setting(f"{path}.{key}", inner, withhold) for key, inner in value.items()}
    if isinstance(value, list):
        return [shown_setting(path, inner, withhold) for inner in value]
    if (
        value is None
        or isinstance(value, bool)
        or lists().settings.fullmatch(path)
        or _SHOWN_VALUE.fullmatch(str(value))
    ):
        return value
    if isinstance(value, int | float) and (abs(value) < 1000 or _COUNT.fullmatch(path)):
        return value
    if path.endswith((".image", ".image.repository")):
        return shown_image(str(value), withhold)
    if isinstance(value, str) and (inner := embedded(value)) is not None:
        return shown_setting(path, inner, withhold)
    withhold(value)
    return REDACTED


def shown_image(image: str, withhold: Withhold) -> str:
    if login := _USER_AND_PASSWORD.match(image):
        withhold([login[2], login[2].partition(":")[2]])
    return _USER_AND_PASSWORD.sub(r"\1", image)


def embedded(text: str) -> dict[str, Any] | None:
    """The settings in a text that is an add-on's configuration file, as in a ConfigMap or one of Helm's values."""
    try:
        documents = parse_documents(text, "") if "\n" in text else []
    except BadInput:
        return None
    found = documents[0] if len(documents) == 1 else None
    is_an_addons = dig(found, "kind") == "Configuration" or any(dig(found, key) for key in lists().configuration_keys)
    return found if is_an_addons else None
