"""The kinds of value in a stack file, as people type them. No message quotes one that could be a credential."""

import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from gpurepro.stack.gpus import gpu_models
from gpurepro.text import unknown
from gpurepro.versions import Version
from gpurepro.yamlfile import Spelled, resolve

MAX_SETTING_DEPTH = 100
_LABEL_VALUE = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%Y %b %d")


class InnerMistake(ValueError):
    """A mistake further down than the field that found it."""

    def __init__(self, path: tuple[str | int, ...], cause: str, near: str | None = None) -> None:
        """`near` is a key below the path that gives the line, and is not shown."""
        super().__init__(cause)
        self.path, self.near = path, near


def _version(value: Any) -> str:
    if isinstance(value, dict | list) or not re.fullmatch(r"[vV]?\d[\d.]*([-+]\S*)?|[a-z]{1,8}", str(value).strip()):
        raise ValueError("this is not a version; write it like 1.34 or 1.34.3")
    Version.parse(text := str(value).strip())
    return text


def _text(value: Any) -> Any:
    if value is None:
        raise ValueError('has no value; write "" for an empty one')
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | Spelled) else value


def _whole(value: Any) -> Any:
    """Also in quotes, or as 4.0 or 1_000."""
    if not isinstance(value, str) or not re.fullmatch(r"\+?\d[\d_]{0,12}(\.0+)?", value, re.ASCII):
        return value
    number = int(value.replace("_", "").partition(".")[0])
    if number != resolve(value):
        raise ValueError("YAML reads a number with a leading zero as octal; drop the zero")
    return number


def _date(value: Any) -> date:
    if isinstance(value, date):
        return value
    text = re.sub(r"[T ]\d\d?:\d\d[\d:.]* ?(Z|UTC|[-+][\d:]+)?$", "", str(value).strip())
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    words = " ".join(re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b|(?<=sep)t\b", "", text.lower())))
    readings = set()
    for form in _DATES:
        with suppress(ValueError):
            readings.add(datetime.strptime(words, form).date())
    if len(readings) > 1:
        raise ValueError("could be day or month first; write " + " or ".join(map(str, sorted(readings))))
    if not readings:
        raise ValueError("expected a date that exists, with its whole year, such as 2027-06-30")
    return readings.pop()


def _gpu_model(name: str) -> str:
    if name.upper() not in gpu_models():
        raise ValueError(unknown("GPU model", name[:40], gpu_models()))
    return name.upper()


def _like(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"not {what}")
        return text

    return AfterValidator(check)


def _is_plainly_meant(spelling: str, setting: str) -> bool:
    """A switch, a file's mode or an amount, as people write them for Helm."""
    if re.fullmatch(r"yes|no|on|off", spelling, re.IGNORECASE):
        return not re.search(
            r"(labels|annotations|nodeSelector)\.|\b(value|values\.\d+|args\.\d+|tag|name)$", setting, re.I
        )
    if re.fullmatch(r"0[0-7]{3}", spelling):
        return setting.lower().endswith("mode")
    return bool(re.fullmatch(r"\d+\.\d+", spelling) and re.search(r"\b(requests|limits)\.", setting))


def _passed_on(sure: str) -> BeforeValidator:
    """For settings whose types only their program knows. Of the spellings that a value loses, only `sure` may pass."""

    def settled(value: Any, path: tuple[str | int, ...] = ()) -> Any:
        if len(path) > MAX_SETTING_DEPTH:
            raise ValueError(f"nested deeper than the limit of {MAX_SETTING_DEPTH} levels")
        if isinstance(value, dict):
            return {key: settled(inner, (*path, key)) for key, inner in value.items()}
        if isinstance(value, list):
            return [settled(inner, (*path, index)) for index, inner in enumerate(value)]
        if not isinstance(value, Spelled):
            return value
        if re.fullmatch(sure, value, re.IGNORECASE) or _is_plainly_meant(value, ".".join(map(str, path))):
            return resolve(value)
        plain = "true or false" if isinstance(resolve(value), bool) else "the number in its plainest form"
        raise InnerMistake(path, f"YAML would change this value; put it in quotes if it is text, or else write {plain}")

    return BeforeValidator(settled)


OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Whole = BeforeValidator(_whole)
Count = Annotated[int, Field(ge=0, strict=True), Whole]
Date = Annotated[date, BeforeValidator(_date)]
Text = Annotated[str, BeforeValidator(_text)]
Words = Annotated[Text, AfterValidator(str.strip), _like(r"(?s).+", "a text with something in it")]
FilePath = Annotated[Path, BeforeValidator(_text)]
VersionText = Annotated[str, BeforeValidator(_version)]
GpuModelName = Annotated[Text, AfterValidator(_gpu_model)]
GateName = Annotated[str, _like(r"\w+", "a feature gate's name")]
DnsLabel = Annotated[Text, _like(r"[a-z0-9]([-a-z0-9]{0,55}[a-z0-9])?", "a name of lower-case letters, digits and -")]
CrdName = Annotated[str, _like(r"[-a-z0-9]+(\.[-a-z0-9]+)+", "a CRD's name, such as widgets.example.com")]
ApiVersion = Annotated[Text, _like(r"[a-z][-a-z0-9]{0,62}", "an API version, such as v1beta1")]
LabelKey = Annotated[Text, _like(rf"([-a-z0-9.]{{1,253}}/)?{_LABEL_VALUE}", "a valid Kubernetes key")]
LabelValue = Annotated[Text, _like(f"({_LABEL_VALUE})?", "a label value: up to 63 letters, digits, -, _ and .")]
DriverName = Annotated[Text, _like(r"(?=.{1,63}$)[a-z0-9]([-a-z0-9.]*[a-z0-9])?", "a driver, such as gpu.nvidia.com")]
AttributeName = Annotated[str, _like(r"([-a-z0-9.]{1,63}/)?[A-Za-z_]\w{0,31}", "a name such as productName")]
SemanticVersion = Annotated[Text, _like(r"\d+\.\d+\.\d+([-+][-+.\w]+)?", "a version of three numbers, such as 8.0.0")]
Quantity = Annotated[
    Text, _like(r"\d{1,30}(\.\d+)?([KMGTPE]i|[numkMGTPE]|[eE]\d\d?)?", "a quantity, such as 8, 500m or 2Ti")
]
# A configuration is typed, so there 0.50 can only be a number. A chart would print the tag 1.10 as 1.1.
Configuration = Annotated[dict[str, Any], _passed_on(r"true|false|-?(0|[1-9]\d*)\.\d+")]
HelmValues = Annotated[dict[str, Any], _passed_on("true|false")]
