"""The real codeflare-sdk, run on the host as a notebook would run it."""

from gpurepro.addons.codeflare.component import ADDON
from gpurepro.addons.codeflare.notebook import DEFAULT_QUEUE_ANNOTATION, NO_KUBERAY, Kernel, Notebook, make_default

__all__ = ["ADDON", "DEFAULT_QUEUE_ANNOTATION", "NO_KUBERAY", "Kernel", "Notebook", "make_default"]
