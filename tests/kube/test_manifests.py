"""A manifest never loses an object or changes a value unseen."""

import contextlib
import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpurepro.errors import BadInput
from gpurepro.kube.manifests import parse_objects, read_manifests
from gpurepro.results.folder import ResultsFolder
from gpurepro.yamlfile import limits, needs_quotes, parse_documents

A, B = ({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}} for name in "ab")
POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"


def listed(*items, kind="List"):
    return {"apiVersion": "v1", "kind": kind, "items": list(items)}


def objects_in(path):
    return [manifest.obj for manifest in read_manifests(path, None)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(A, indent=2) + "\n" + json.dumps(B, indent="\t"),
        json.dumps(A) + json.dumps(listed(B)),
        json.dumps(A) + "\n---\n" + json.dumps(B),
        "Pulled: example.com/chart:1\nDigest: sha256:00\n---\n# Source: a.yaml\n" + yaml.safe_dump_all([A, B]),
        yaml.safe_dump(listed(listed(A), listed(), listed({"metadata": B["metadata"]}, kind="PodList"))),
        "- &a {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- {<<: *a, metadata: {name: b}}\n",
        POD + "  name: a\n---\n" + yaml.safe_dump(B),
    ],
    ids=["json-stream", "json-run-together", "json-documents", "helm", "nested-lists", "merge-key", "harmless-repeat"],
)
def test_every_object_is_read(text):
    assert parse_objects(text, "m") == [A, B]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            POD + POD.replace(": a", ": b"),
            "line 5: key 'apiVersion' appears twice, first on line 1; is a `---` missing",
        ),
        (POD + "spec:\n  a:\n  - b: 1\n    'b': 2\n", "line 8: key 'b' appears twice"),
        (POD + "data: {on: a, yes: b}\n", "line 5: key 'true' appears twice"),
        ('{"items": [{"a": 1,\n"\\u0061": 2}]}', "line 2: key 'a' appears twice"),
        (json.dumps(A) + '\n{"kind": "Pod",\n"kind": "Job"}', "line 3: key 'kind' appears twice"),
        (json.dumps(A) + "\n" + json.dumps(B)[:-3], "line 2: not JSON"),
        (json.dumps(A) + "\n" + json.dumps({"kind": "Pod"}), "line 2: not a Kubernetes object"),
        ("apiVersion: v1\nkind: List\nitems:\n- {kind: Job, metadata: {name: a}}\n", "line 4: .* no apiVersion"),
        ("apiVersion: v1\nkind: List\nitems: []\nspec: {}\n", "a List has no key 'spec'"),
        (json.dumps(listed(A) | {"metadata": {"continue": "x"}}), "only one page"),
        (POD + "a: &a {x: 1}\nb:\n  x: 2\n  <<: *a\n", "line 8: .* put `<<` first"),
        (POD + "  namespace: no\n", "metadata.namespace is not text; put it in quotes"),
        (POD.replace(": a", ": 007"), "metadata.name is not text"),
        (POD + "  labels: {rack: 010}\n", "metadata.labels.rack is not text"),
        (POD + "spec: .inf\n", "line 5: .* no infinity"),
        (POD + "\u00a0\u00a0namespace: b\n", "line 5: holds a no-break space"),
        (POD + "spec:\n  image:\u00a0b\n", "line 6: holds a no-break space"),
        (POD + "spec:\u00a0\n  image: b\n", "line 5.* no-break space"),
        (POD + "spec:\n  -\u00a0b\n", "line 6: holds a no-break space"),
        (POD + "spec:\n  \u2013 name: b\n", "line 6: holds an? en dash"),
        (POD + "image: \u201cb:1\u201d\n", "line 5: holds a left double quotation mark"),
        (POD + "image: b\u200b:1\n", "line 5: holds a zero width space"),
        (POD + "---\n\ufeff" + POD, "line 6: .*U\\+FEFF"),
        (POD + "spec:\n\timage: b\n", "line 6: .* not tabs"),
        (f"```yaml\n{POD}```\n", "line 1: .* Markdown fence"),
        (POD + "image: {{ .Values.image }}\n", "line 5: .* template"),
        ("// exported\n" + json.dumps(listed(A), indent=1), "comments that begin with a slash"),
        (json.dumps(listed(A, kind="list")), "needs `kind: List`"),
        (POD + "\x1b[32mspec: {}\n", "line 5: holds a control character"),
        ("NAME: a\nLAST DEPLOYED: today\n---\n" + POD, "helm template"),
        ('{"a": ' + "[" * 600 + "]" * 600 + "}", "line 1: nested deeper than the limit of 200"),
        ('{"a": ' * 100_000, "nested deeper than the limit of 200"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {'[' * 150}*a{n}{']' * 150}\n" for n in range(9)), "deeper"),
        (POD + "args: [&a " + "x" * 10_000 + ", *a" * 1000 + "]\n", "line 5: YAML aliases expand past the limit"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_what_is_ambiguous_names_its_line_and_cause(text, message):
    with pytest.raises(BadInput, match=f"^m: .*{message}"):
        parse_objects(text, "m")


@pytest.mark.parametrize(
    "line",
    [
        *("a: *MARKER", "a: !MARKER", "a: !!int MARKER", "a: !!binary MARKER", "a: 'MARKER", 'a: "MARKER\\q"'),
        *(
            "a: b: MARKER",
            "a: [MARKER",
            "a: @MARKER",
            "a: MARKER\u200b",
            "a: MARKER\na: MARKER2",
            "a: &MARKER [*MARKER]",
        ),
        *("---\nMARKER", "  labels: MARKER", "  namespace: [MARKER]"),
    ],
)
def test_no_error_quotes_a_value(line):
    with pytest.raises(BadInput) as raised:
        parse_objects(f"{POD}{line}\n", "m")
    assert "MARKER" not in str(raised.value)


# What `kubectl patch --local -o json` 1.34 gives for each.
AS_KUBECTL = {
    "on": True,
    "y": True,
    "N": False,
    "oN": "oN",
    "~": None,
    "=": "=",
    "12:30": "12:30",
    "1:30.5": "1:30.5",
    "010": 8,
    "0o17": 15,
    "08": 8,
    "0x1F": 31,
    "0b11": 3,
    "1_000": 1000,
    "+1": 1,
    "1e3": 1000,
    "1.10": 1.1,
    "1.0": 1,
    ".5": 0.5,
    "._5": "._5",
    "1e999": "1e999",
    "1.2.3": "1.2.3",
    "2027-06-30": "2027-06-30",
    "!!str 010": "010",
    "2027-06-30T10:00:00Z": "2027-06-30T10:00:00Z",
    "!!binary aGk=": "hi",
}


@pytest.mark.parametrize(("text", "value"), AS_KUBECTL.items())
def test_a_scalar_is_read_as_kubectl_reads_it(text, value):
    assert json.dumps(parse_documents(f"a: {text}", "m")) == json.dumps([{"a": value}])


@pytest.mark.parametrize(
    "text",
    ["Attention\u00a0! \u201cprod\u201d only", "\u201ca\u201d or \u201cb\u201d", "it\u2019s 1\u20132"],
)
def test_prose_may_hold_any_character(text):
    assert parse_documents(f"a: {text}\nb: '\u00a0'\nc: |\n  \u200b\n", "m") == [
        {"a": text, "b": "\u00a0", "c": "\u200b\n"}
    ]


def test_an_edit_to_one_object_does_not_reach_its_alias():
    [document] = parse_documents("a: &a {b: [1]}\nc: *a\n", "m")
    document["a"]["b"].append(2)
    assert document["c"] == {"b": [1]}


class Quoting(yaml.SafeDumper):
    def represent_str(self, text):
        return self.represent_scalar("tag:yaml.org,2002:str", text, "'" if needs_quotes(text) else None)


Quoting.add_representer(str, Quoting.represent_str)
TEXTS = st.text('018yneox._-+:{}[],"\\ \n\U0001f600', max_size=5)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(TEXTS, VALUES, max_size=3), min_size=1, max_size=3))
def test_what_was_written_is_read_back(documents):
    assert parse_documents("\n".join(map(json.dumps, documents)), "m") == documents
    assert parse_documents(yaml.dump_all(documents, Dumper=Quoting), "m") == documents


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from([yaml.safe_dump(listed(A, B)), json.dumps(A, indent=1) + json.dumps(listed(B))]),
    st.integers(0, 200),
    st.integers(0, 9),
    st.text(":-,[]{}&*!<|'\"\\#\n\t 0a\x00\u00a0", max_size=5),
)
def test_a_damaged_manifest_never_ends_in_a_traceback(text, at, cut, inserted):
    with contextlib.suppress(BadInput):
        assert all(obj["kind"] for obj in parse_objects(text[:at] + inserted + text[at + cut :], "m"))


@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_the_files_of_a_folder_share_one_limit(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MAX_VALUES", 150)
    dump = json.dumps if suffix == "json" else yaml.safe_dump
    for name in "ab":
        (tmp_path / f"{name}.{suffix}").write_text(dump(A | {"spec": [0] * 100}))
    with pytest.raises(BadInput, match=rf"b.{suffix}: line \d+: more than the limit of 150 keys and values"):
        objects_in(tmp_path)


def test_a_folder_gives_each_manifest_once_and_nothing_else(tmp_path):
    files = {
        ".a.yaml": POD,
        "one/b.YML": yaml.safe_dump(B),
        "one/b.yaml.bak": POD,
        "two/README": f"To try it:\n{POD}",
        ".gitlab-ci.yml": "stages: [test]\n",
        ".git/c.yaml": POD,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for link, target in (("one/two", "two"), ("two/one", "one"), ("two/up", ".."), ("two/notes.txt", "gone")):
        (tmp_path / link).symlink_to(tmp_path / target)
    assert objects_in(tmp_path) == [A, B]


@pytest.mark.parametrize("name", ["pod.yaml.txt", "pod", "pod.yaml.j2", "pods.jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_manifest_under_another_suffix_is_not_passed_over(tmp_path, name, encoding):
    (tmp_path / name).write_text(json.dumps(A) if "json" in name else f"# a pod\n\n{POD}", encoding)
    with pytest.raises(BadInput, match=f"{name}: holds Kubernetes objects"):
        objects_in(tmp_path)


@pytest.mark.parametrize("target", ["gone.yaml", "pod.yaml"])
def test_a_broken_link_is_not_passed_over(tmp_path, target):
    (tmp_path / "pod.yaml").symlink_to(target)
    with pytest.raises(BadInput, match=re.escape("pod.yaml: a link to something that does not exist")):
        objects_in(tmp_path)


def test_a_capture_keeps_the_texts_that_pyyaml_left_without_quotes(tmp_path):
    pod = A | {"spec": {"nodeSelector": {"rack": "08", "fast": "y", "commit": "12e45"}, "priority": 8}}
    folder = ResultsFolder.begin(tmp_path, ("stack.yaml",))
    folder.write("stack.yaml", "")
    assert objects_in(folder.write("workloads.yaml", yaml.safe_dump(pod))) == [pod]


def test_kustomizes_error_is_shown_without_what_it_quotes(tmp_path):
    error = "error: loading KV pairs: literal sources [MARKER]: invalid literal source MARKER, expected key=value"
    kubectl = tmp_path / "kubectl"
    kubectl.write_text(f"#!/bin/sh\necho '{error}' >&2\nexit 1\n")
    kubectl.chmod(0o755)
    (tmp_path / "kustomization.yaml").touch()
    with pytest.raises(BadInput, match="does not render: invalid literal source") as raised:
        read_manifests(tmp_path, lambda: kubectl)
    assert "MARKER" not in str(raised.value)
