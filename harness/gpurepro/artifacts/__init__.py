"""Getting and caching binaries, manifests and charts."""

from gpurepro.artifacts.cache import Artifact, Cache
from gpurepro.artifacts.inventory import list_cache, prune_cache
from gpurepro.artifacts.recipe import CondaPackages, GoBuild, GoFiles, OnPath, PythonPackage, Recipe, VersionCommand
from gpurepro.artifacts.release.origins import (
    GitHubReleases,
    ImageTags,
    NewestPatch,
    Release,
    ReleaseFile,
    ReleaseFolder,
    ReleaseImage,
    github_asset,
)
from gpurepro.artifacts.store import Artifacts

__all__ = [
    "Artifact",
    "Artifacts",
    "Cache",
    "CondaPackages",
    "GitHubReleases",
    "GoBuild",
    "GoFiles",
    "ImageTags",
    "NewestPatch",
    "OnPath",
    "PythonPackage",
    "Recipe",
    "Release",
    "ReleaseFile",
    "ReleaseFolder",
    "ReleaseImage",
    "VersionCommand",
    "github_asset",
    "list_cache",
    "prune_cache",
]
