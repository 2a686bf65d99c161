"""Causes from what programs print, for tickets that hold fragments and no whole objects. Prose is never read."""

from gpurepro.causes.fragments.grammar import Advice, Message, Messages, Parser, Stage
from gpurepro.causes.fragments.merging import merged
from gpurepro.causes.fragments.reader import from_fragments, keeping_messages, read_message
from gpurepro.causes.fragments.readings import Reading, Weight
from gpurepro.causes.fragments.ticket import Ticket

__all__ = [
    "Advice",
    "Message",
    "Messages",
    "Parser",
    "Reading",
    "Stage",
    "Ticket",
    "Weight",
    "from_fragments",
    "keeping_messages",
    "merged",
    "read_message",
]
