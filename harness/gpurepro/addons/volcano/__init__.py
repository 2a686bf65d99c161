"""Volcano, which gpurepro knows in dumps and tickets, and cannot install."""

from gpurepro.addons.volcano.component import ADDON

__all__ = ["ADDON"]
