"""Manifests and charts that a project publishes only in its source archive."""

import pytest

from gpurepro.artifacts import Artifacts
from gpurepro.errors import Unavailable
from gpurepro.install.project import Project
from gpurepro.model import Component
from gpurepro.versions import Version
from mirror import Link, tarball

ARCHIVE = "https://github.com/example/widgets/archive/refs/tags/v1.0.0.tar.gz"
PROJECT = Project(github="example/widgets", module="example.com/widgets/operator", module_folder="operator")


@pytest.fixture
def fetched(files, monkeypatch):
    def fetch(contents):
        monkeypatch.setenv("GPUREPRO_SOURCES", "release")
        files.put(ARCHIVE, tarball(contents))
        recipe = PROJECT.manifests_recipe(Component(name="widgets", images=("registry.example/widgets",)))
        return Artifacts().get(recipe, Version(1, 0, 0)).root

    return fetch


def test_only_the_folders_plain_files_are_kept_and_laid_out_as_the_module_has_them(fetched):
    root = fetched(
        {
            "widgets-1.0.0/operator/config/default/kustomization.yaml": b"kept",
            "widgets-1.0.0/operator/config/link": Link("../main.go"),
            "widgets-1.0.0/operator/config/../main.go": b"outside",
            "widgets-1.0.0/operator/configuration/other.yaml": b"beside",
        }
    )
    assert [str(file.relative_to(root)) for file in root.glob("*/**/*") if not file.is_dir()] == [
        "config/default/kustomization.yaml"
    ]


def test_an_archive_without_the_folder_is_named(fetched):
    with pytest.raises(Unavailable, match="has no folder operator/config"):
        fetched({"widgets-1.0.0/README.md": b""})
