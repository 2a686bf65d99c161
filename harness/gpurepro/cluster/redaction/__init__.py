"""Keeps credentials out of all that gpurepro writes or prints.

Nothing here asks what looks secret. Of an object or a configuration, only listed fields are shown. Every other value is
a secret, and is also taken out of free text, where a controller or the API server may have repeated it.
"""

from gpurepro.cluster.redaction.objects import shown_objects
from gpurepro.cluster.redaction.secrets import secret_values, stack_secrets
from gpurepro.cluster.redaction.settings import shown_setting
from gpurepro.cluster.redaction.text import REDACTED, redacted, redacted_quotes, redacted_values, secrets_hidden

__all__ = [
    "REDACTED",
    "redacted",
    "redacted_quotes",
    "redacted_values",
    "secret_values",
    "secrets_hidden",
    "shown_objects",
    "shown_setting",
    "stack_secrets",
]
