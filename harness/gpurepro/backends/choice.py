"""Choosing a backend."""

import importlib

from gpurepro.artifacts import Artifacts
from gpurepro.artifacts.progress import say
from gpurepro.backends.base import Backend, BackendUnusable
from gpurepro.errors import BadInput, GpureproError
from gpurepro.text import unknown

# In the order that `auto` tries them. Each is imported only when asked for.
BACKENDS = {"kwok": "KwokBackend", "container": "ContainerBackend", "kind": "KindBackend"}


def backend_named(name: str) -> type[Backend]:
    if name not in BACKENDS:
        raise BadInput(f"--backend: {unknown('backend', name, ['auto', *BACKENDS])}")
    backend: type[Backend] = getattr(importlib.import_module(f"gpurepro.backends.{name}"), BACKENDS[name])
    return backend


def check_choice(name: str, artifacts: Artifacts) -> None:
    """Refuses an unknown backend, and options that the named one would ignore."""
    if name != "auto" and (conflict := _conflict(backend_named(name), artifacts)):
        raise BadInput(f"--backend {name}: {conflict}; use --backend kwok or container")


def working_backend(name: str, artifacts: Artifacts) -> type[Backend]:
    """The named backend, or for `auto` the first one, after it has been tried on this machine."""
    check_choice(name, artifacts)
    problems = []
    for backend in map(backend_named, BACKENDS if name == "auto" else [name]):
        if conflict := _conflict(backend, artifacts):
            problems.append(f"{backend.title()}: {conflict}")
            continue
        try:
            backend.probe(artifacts)
        except BackendUnusable as error:
            problems.append(f"{backend.title()}: {error}")
        else:
            for problem in problems:
                say(f"Passed over {problem}")
            if backend.not_yet_run:
                say(f"The {backend.name} backend is not yet run: a failure may be gpurepro's own.")
            return backend
    headline = "no backend works here" if name == "auto" else "that backend does not work here"
    raise GpureproError("\n".join([headline, *problems]))


def _conflict(backend: type[Backend], artifacts: Artifacts) -> str:
    if backend.runs_artifacts:
        return ""
    if artifacts.binaries:
        return "its node runs official images, so it cannot use --binary"
    return "its node pulls images, so it cannot run --offline" if artifacts.offline else ""
