"""A mapping in a stack file."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from gpurepro.stack.values import InnerMistake
from gpurepro.text import unknown


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=to_camel, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            if "version" in cls.model_fields and not isinstance(data, list | BaseModel):
                return {} if data is None else {"version": data}
            return data
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in keys:
                if data[key] is None and not re.fullmatch(r"[a-zA-Z]{1,16}", key):
                    # Within braces, what follows a comma becomes a key: it is the rest of someone's value.
                    raise InnerMistake((), "a key has no value; put a text that holds a comma in quotes", near=key)
                raise InnerMistake((), unknown("key", key[:80], keys), near=key)
        # A key with nothing after it is an empty section, which is how `helm:` asks for Helm.
        return {
            key: {} if value is None else value for key, value in data.items() if value is not None or key == "helm"
        }
