"""A bare git repository in a ConfigMap, so that it reaches the repo server through the Kubernetes API alone."""

import base64
import io
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from gpurepro.model.kinds import CONFIG_MAP
from gpurepro.objects import Obj

NAMESPACE = "argocd"
NAME = "git-repository"
MOUNT = "/git"
URL = f"file://{MOUNT}/platform.git"

LAYOUT = {
    "HEAD": "platform.git/HEAD",
    "main": "platform.git/refs/heads/main",
    "all.pack": "platform.git/objects/pack/pack-all.pack",
    "all.idx": "platform.git/objects/pack/pack-all.idx",
    "gitconfig": "gitconfig",
}
"""Where the volume puts each key. A pod's volumes cannot change, so the whole history is one pack of a fixed name."""

_AUTHOR = b"gpurepro <gpurepro@example.invalid>"
_REGULAR_FILE = 0o100644


def with_commit(repository: Obj | None, files: Mapping[str, str], message: str) -> Obj:
    """The ConfigMap with one more commit, whose tree is exactly these files. None starts a new repository."""
    from dulwich.index import commit_tree
    from dulwich.object_store import MemoryObjectStore
    from dulwich.objects import Blob, Commit, ObjectID
    from dulwich.pack import write_pack

    store, commit = MemoryObjectStore(), Commit()
    if repository:
        store.add_thin_pack(io.BytesIO(base64.b64decode(repository["binaryData"]["all.pack"])).read, None)
        commit.parents = [ObjectID(head_of(repository).encode())]
    blobs = {path: Blob.from_string(text.encode()) for path, text in files.items()}
    store.add_objects([(blob, path) for path, blob in blobs.items()])
    commit.tree = commit_tree(store, [(path.encode(), blob.id, _REGULAR_FILE) for path, blob in blobs.items()])
    commit.author = commit.committer = _AUTHOR
    commit.author_time = commit.commit_time = int(time.time())
    commit.author_timezone = commit.commit_timezone = 0
    commit.message = f"{message}\n".encode()
    store.add_object(commit)
    with tempfile.TemporaryDirectory() as scratch:
        write_pack(f"{scratch}/all", [store[each] for each in store], object_format=store.object_format)
        packed = {file.name: base64.b64encode(file.read_bytes()).decode() for file in Path(scratch).iterdir()}
    text = {
        "HEAD": "ref: refs/heads/main\n",
        "main": f"{commit.id.decode()}\n",
        "gitconfig": "[safe]\n\tdirectory = *\n",  # the volume is root's, and the official image runs as another user
    }
    return CONFIG_MAP.new(NAME, NAMESPACE, data=text, binaryData=packed)


def head_of(repository: Obj) -> str:
    return str(repository["data"]["main"]).strip()
