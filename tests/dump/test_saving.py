"""However a file was saved, packed or damaged."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import re
import sys
import tarfile
import textwrap
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpurepro.dump import streams
from gpurepro.errors import BadInput
from gpurepro.model.fields import number
from reading import read_dump

TICKET = """Our caf\u00e9 model doesn't start on Kueue 0.16.0 -> 0.17.0, and says "no".

NAME   READY   STATUS    RESTARTS   AGE
a-0    0/1     Pending   0          9m

```
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: a
status:
  conditions:
  - message: 'couldn''t assign flavors: 9
      > maximum capacity'
    status: "False"
    type: QuotaReserved
```

{"apiVersion": "v1", "kind": "List", "items": [
  {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}, "status": {"nodeInfo": {"kubeletVersion": "v1.30.2"}}}
]}

Name:    a-0
Labels:  app=a
Node:    <none>
Conditions:
  Type          Status
  PodScheduled  False
Events:
  Warning  FailedScheduling  2m (x4 over 9m)  default-scheduler  0/1 nodes are available

E0302 10:00:00.123456       1 job.go:7] failed

goroutine 1 [select]:
main.main()
\t/src/main.go:9 +0x1
"""
DATA = TICKET.encode()


def tarred(files, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def content(dump):
    """Everything but file names."""
    return re.sub(r"file='[^']*'", "", repr(dump))


SAVED = {
    "crlf": TICKET.replace("\n", "\r\n").encode(),
    "cr": TICKET.replace("\n", "\r").encode(),
    "no last newline": DATA.rstrip(),
    "trailing spaces": TICKET.replace("\n", "  \n").encode(),
    **{codec: TICKET.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    "colour": re.sub(r"(\w+)", "\x1b[1;32m\\1\x1b[0m", TICKET).encode(),
    "quoted": textwrap.indent(TICKET, "> ", lambda _: True).encode(),
    "quoted twice": textwrap.indent(TICKET, ">> ", lambda _: True).encode(),
    "indented": textwrap.indent(TICKET, "    ").encode(),
    "non-breaking spaces": TICKET.replace(" ", "\xa0").encode(),
    "smart quotes": re.sub(r'"([^"]*)"', "\u201c\\1\u201d", TICKET).replace("'", "\u2019").encode(),
    "padded with zeros": DATA + bytes(5000),
    "gzip": gzip.compress(DATA),
    "bzip2": bz2.compress(DATA),
    "xz": lzma.compress(DATA),
    "tar": tarred({"a/b": DATA}),
    "tgz": tarred({"a/b": DATA}, "w:gz"),
    "zip": zipped({"a/": b"", "a/b": DATA, "__MACOSX/._b": b"\0\5\26\7" + bytes(30)}),
    "three deep": tarred({"a": zipped({"b": tarred({"c": DATA}, "w:gz")})}, "w:gz"),
}


def test_the_ticket_has_some_of_everything(read):
    dump = read(DATA)
    assert [found.kind for found in dump.objects] == ["Workload", "Node", "Pod"]
    assert dump.objects[0].conditions[0]["message"] == "couldn't assign flavors: 9 > maximum capacity"
    assert [len(part) for part in (dump.events, dump.tables, dump.logs, dump.goroutine_dumps, dump.text)] == [1] * 5
    assert dump.versions.keys() == {"kubernetes", "kueue"}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_a_file_is_saved_changes_nothing(read, way):
    assert content(read(SAVED[way])) == content(read(DATA))


def test_a_count_that_was_saved_with_a_point_is_that_count(read):
    def status(text):
        return read(text.encode()).objects[0].obj["status"]

    as_json = '{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "status": {"replicas": %s}}'
    as_yaml = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: a\nstatus:\n  replicas: %s\n"
    assert repr(status(as_json % "2.0")) == "{'replicas': 2}"
    for form in (as_json, as_yaml):
        assert [number(status(form % count), "replicas", default=-1) for count in ("2", "2.0", "2.5")] == [2, 2, -1]


@pytest.mark.parametrize("way", ["utf-16", "zip", "tgz"])
def test_standard_input_is_read_like_a_file(read, monkeypatch, way):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED[way])))
    assert content(read_dump(["-"])) == content(read(DATA))


@pytest.mark.parametrize("way", ["utf-16", "crlf", "quoted", "colour"])
def test_where_a_block_ends_changes_nothing(read, monkeypatch, way):
    expected = content(read(DATA))
    monkeypatch.setattr("gpurepro.dump.cleaning.BLOCK", 701)
    assert content(read(SAVED[way])) == expected


def test_what_cannot_be_read_is_listed_and_links_are_not_followed(tmp_path):
    folder = tmp_path / "dump"
    folder.mkdir()
    (tmp_path / "private").write_text("outside")
    (folder / "link").symlink_to(tmp_path / "private")
    (folder / "loop").symlink_to(folder)
    (folder / "empty").touch()
    (folder / "picture").write_bytes(random.Random(1).randbytes(3000))
    (folder / "words").write_text("inside")
    os.mkfifo(folder / "pipe")
    with tarfile.open(folder / "links.tar", "w") as archive:
        archive.add(folder / "link", "held")
    dump = read_dump([folder])
    assert [passage.text for passage in dump.text] == ["inside"]
    assert {each.place.file.rpartition("/")[2]: each.reason for each in dump.unread} == {
        "link": "a link out of the folder, not followed",
        "links.tar!held": "a link or special file, not followed",
        "empty": "empty",
        "picture": "not text",
        "pipe": "not a regular file",
    }


def test_nothing_is_written_whatever_a_member_is_called(read, tmp_path):
    dump = read(tarred({"../escaped": b"words"}), name="in/bundle")
    assert dump.text[0].place.file.endswith("bundle!../escaped")
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "bundle"]


@pytest.mark.parametrize("pack", [tarred, zipped, lambda files: zipped(files, 0), lambda files: tarred(files, "w:gz")])
def test_a_cut_archive_gives_what_came_before_the_cut(read, pack):
    noise = random.Random(1).randbytes(40_000).hex().encode()
    packed = pack({"first": b"the first", "second": DATA + b"\n" + noise})
    dump = read(packed[: len(packed) // 2])
    assert dump.text[0].text == "the first"
    assert len(dump.objects) == 3
    assert "cut short" in [each.reason for each in dump.unread]


def test_a_closed_standard_input_is_named(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(BadInput, match="standard input is closed"):
        read_dump(["-"])


def test_a_file_that_is_not_wanted_is_passed_over(tmp_path):
    for name in ("ours", "theirs"):
        (tmp_path / name).write_text(name)
    dump = read_dump([tmp_path], wanted=lambda path: path.name != "ours")
    assert ([passage.text for passage in dump.text], dump.unread) == (["theirs"], ())


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(BadInput, match="nowhere: No such file"):
        read_dump([tmp_path / "nowhere"])


def test_a_member_that_claims_too_much_is_refused_before_any_parsing(tmp_path):
    member = tarfile.TarInfo("huge")
    member.size = 5 << 30
    (tmp_path / "a").write_text("level=info first\n")
    (tmp_path / "b").write_bytes(member.tobuf() + bytes(8192))
    with pytest.raises(BadInput, match="b!huge: past the limit of 4 GiB unpacked"):
        read_dump([tmp_path], keep_line=pytest.fail)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a": data[:60_000], "b": data[60_000:]})])
def test_unpacked_bytes_are_limited(read, monkeypatch, pack):
    monkeypatch.setattr(streams, "MAX_BYTES", 100_000)
    assert read(pack(bytes(100_000))).unread
    with pytest.raises(BadInput, match="GiB unpacked"):
        read(pack(bytes(100_001)))


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_files_are_limited(read, monkeypatch, pack):
    monkeypatch.setattr(streams, "MAX_FILES", 3)
    assert len(read(pack(dict.fromkeys("abc", b"words"))).text) == 3
    with pytest.raises(BadInput, match="limit of 3 files"):
        read(pack(dict.fromkeys("abcd", b"words")))


def test_a_fourth_archive_deep_is_refused(read):
    with pytest.raises(BadInput, match="limit of 3 archives deep"):
        read(zipped({"a": SAVED["three deep"]}))


@pytest.mark.parametrize(("head", "indent"), [("", ""), ("kind: ConfigMap\ndata:\n", "  ")])
def test_runaway_yaml_is_refused(read, head, indent):
    levels = [f"{indent}a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]\n" for level in range(12)]
    with pytest.raises(BadInput, match="aliases expand past the limit"):
        read(f"{head}{indent}a0: &a0 [x]\n{''.join(levels)}")


def test_endless_prose_is_bounded_and_says_so(read, monkeypatch):
    monkeypatch.setattr("gpurepro.dump.scanner.MAX_TEXT_PER_FILE", 1000)
    dump = read("words\n" * 500 + "the end\n", keep_line=lambda line: "end" in line)
    assert sum(len(passage.text) for passage in dump.text) < 1000
    assert [line.text for line in dump.logs] == ["the end"]
    assert "too much free text" in dump.unread[0].reason


def survives(read, data):
    try:
        dump = read(data)
    except BadInput as error:
        return "limit" in str(error)
    shown = [*dump.unread, *dump.search("."), *(found.evidence for found in dump.versions.values())]
    objects_work = all(isinstance(found.copy(), dict) and found.conditions is not None for found in dump.objects)
    return objects_work and all("\x1b" not in str(each) for each in shown) and dump.of_kind("Pod", "") is not None


seeded = settings(derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck))
TOKENS = [
    *"{}[]:,\"'-&*!|>#\t\n \\",
    "\n  ",
    "\n- ",
    "null",
    "...",
    "items:\n",
    "*a",
    "&a ",
    "\x1b",
    "\u201c",
    "9" * 30,
]
FIELDS = "kind apiVersion metadata name uid spec status conditions type items containers data labels versions"
VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.sampled_from(["Pod", "Event", "Secret", "PodList", "CustomResourceDefinition", "True"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=6),
    max_leaves=15,
)


@seeded
@given(
    st.lists(st.tuples(st.integers(0, len(TICKET)), st.integers(0, 40), st.sampled_from(TOKENS) | st.text(max_size=4)))
)
def test_no_edit_of_a_ticket_ends_in_a_traceback(read, edits):
    text = TICKET
    for at, removed, inserted in edits:
        text = text[:at] + inserted + text[at + removed :]
    assert survives(read, text.encode())


@seeded
@given(st.sampled_from(list(SAVED)), st.integers(0, 1500), st.binary(max_size=6), st.booleans())
def test_no_damage_to_a_file_ends_in_a_traceback(read, way, at, junk, cut):
    data = SAVED[way]
    at %= len(data)
    assert survives(read, data[:at] + junk + (b"" if cut else data[at + len(junk) :]))


@seeded
@given(VALUES)
def test_no_shape_of_object_ends_in_a_traceback(read, value):
    assert survives(read, json.dumps(value).encode())
