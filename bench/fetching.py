"""Fills the cache before anything is timed."""

from pathlib import Path

from gpurepro.cluster.provision import fetched
from gpurepro.runner.request import Request
from gpurepro.runner.session import Session
from gpurepro.stack import load_stack


def fetch_for(*files: Path) -> None:
    """Only what those stacks run. `cache fetch` would also build for every scenario."""
    session = Session(Request())
    fetched([load_stack(file, None) for file in files], session.backend, session.artifacts)
