"""How `diagnose` knows a failure. A scenario declares its signs from these modules, one for each component."""

from gpurepro.signs.case import Case
from gpurepro.signs.error_messages import error_text, status_text
from gpurepro.signs.model import Basis, Hit, Sign, shown, sign

__all__ = ["Basis", "Case", "Hit", "Sign", "error_text", "shown", "sign", "status_text"]
