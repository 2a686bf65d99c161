import codecs
import contextlib
import json
from datetime import date

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gpurepro.errors import BadInput
from gpurepro.stack import default_stack, load_stack, parse_settings, with_settings
from gpurepro.versions import Version, releases

ADDONS = ("kueue", "lws")
STACK = """\
---
# today's cluster
schema: 1
kubernetes: 1.30
addons:
  kueue: {version: v0.17.0, config: {clientConnection: {qps: 50.50}}}
  lws:
    version: 0.10
    helm:
nodes:
  - {name: h100, count: 4, gpu: h100, resources: {memory: 2Ti, cpu: 96}, labels: {spot: true, cuda: 12.10}}
"""


def load(tmp_path, content):
    path = tmp_path / "stack.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_stack(path, ADDONS)


@pytest.mark.parametrize(
    "saved",
    [
        STACK.encode(),
        codecs.BOM_UTF8 + STACK.encode(),
        STACK.replace("\n", "\r\n").encode(),
        STACK.encode("utf-16"),
        STACK.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + STACK.encode("utf-16-be"),
        (STACK + "---\n").encode(),
        STACK.replace("today's", "aujourd\u2019hui").encode("cp1252"),
        STACK.replace(" ", "\u00a0").encode(),
        STACK.replace("  lws:", "\u00a0\u00a0lws:").encode(),
        STACK.replace("1.30", "\u201c1.30\u201d").replace("12.10", "\u201812.10\u2019").encode(),
        STACK.replace("kueue:", "\u200bkueue:").replace("h100,", "h1\u200b00,").encode(),
        STACK.replace("  - {", "  \u2013 {").encode(),
        STACK.replace("nodes:", "\t\nnodes:").encode(),
        f"```yaml\n{STACK}```\n".encode(),
        STACK.replace("schema: 1", 'schema: "1"').replace("count: 4", "count: '4'").encode(),
    ],
    ids=[
        "plain",
        "bom",
        "crlf",
        "utf-16",
        "utf-16-unmarked",
        "utf-16-be",
        "trailing-marker",
        "windows-1252",
        "no-break-spaces",
        "no-break-indent",
        "smart-quotes",
        "zero-width",
        "en-dash",
        "tab-on-empty-line",
        "fence",
        "quoted-numbers",
    ],
)
def test_a_stack_reads_the_same_however_it_is_saved(tmp_path, saved):
    stack = load(tmp_path, saved)
    assert stack.versions == {"kubernetes": "1.30", "kueue": "v0.17.0", "lws": "0.10"}
    assert stack.addons["kueue"].config == {"clientConnection": {"qps": 50.5}}
    assert (stack.addons["lws"].method, stack.nodes[0].gpu) == ("helm", "H100")
    assert stack.nodes[0].labels == {"spot": "true", "cuda": "12.10"}
    assert load(tmp_path, yaml.safe_dump(stack.as_data())) == stack


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("# only a comment\n", "is empty"),
        ("- 1.34\n", "is not a stack"),
        ("kubernetes: 1.34\n---\nkubernetes: 1.33\n", "holds 2 documents"),
        ("kubernetes: 1.34\nkubernetes: 1.33\n", "line 2: key 'kubernetes' appears twice"),
        ("kubernetes:\n\tversion: 1.34\n", "not tabs"),
        ("kubernets: 1.34\n", "did you mean 'kubernetes'"),
        ("addons: {}\n", "kubernetes: Field required"),
        ("kubernetes: one\n", "'one' is not a version"),
        ("kubernetes: 1\n", "'1' is not a version"),
        ("kubernetes: 1.35.0-rc.1\n", "pre-release"),
        ("schema: 2\nkubernetes: 1.34\n", "schema 2"),
        ("kubernetes: 1.34\naddons: {lsw: 0.7.0}\n", "did you mean 'lws'"),
        ("kubernetes: 1.34\naddons: [kueue]\n", "addons: expected keys and values"),
        ("kubernetes: 1.34\nmanifests: [gone.yaml]\n", "gone.yaml does not exist"),
        ("kubernetes: 1.34\nnodes: [{name: a, count: 5001}]\n", "limit of 5,000"),
        ("kubernetes: 1.34\nnodes: [{name: a, count: 3000}, {name: b, count: 3000}]\n", "limit of 5,000"),
        ("kubernetes: 1.34\nnodes: [{name: a, count: -1}]\n", "nodes.0.count"),
        ("kubernetes: 1.34\nnodes: [{name: a}, {name: a}]\n", "two pools are named 'a'"),
        ("kubernetes: 1.34\nnodes: [{name: a, gpu: H10}]\n", "did you mean 'H100'"),
        ("kubernetes: 1.34\nnodes: [{name: a, resources: {memory: 2 TB}}]\n", "not a quantity"),
        (
            "kubernetes: 1.34\nnodes:\n- name: a\n  count: 010\n",
            "nodes.0.count: YAML reads a number with a leading zero",
        ),
        (
            "kubernetes: 1.34\nnodes:\n- name: a\n- name: b\n  gpus: 1.5\n",
            "nodes.1.gpus: expected a whole number (line 5)",
        ),
        ("kubernetes: 1.34\nnodes:\n- name: a\n- count: 1\n", "nodes.1.name: Field required (line 4)"),
        ("kubernetes: 1.34\nnodes: [{name: a, labels: {x: }}]\n", 'labels.x: has no value; write ""'),
        ('{"kubernetes": "1.34",\n"kubernetes": "1.33"}', "line 2: key 'kubernetes' appears twice"),
        ("Try this:\n```yaml\nkubernetes: 1.34\n```\n", "Markdown fence"),
        ("```\nkubernetes: 1.34\n```\nnodes: []\n", "Markdown fence"),
        ("kubernetes: 1.34\naccept: [a/b]\n", "accept.0: needs a reason"),
        (
            "kubernetes: 1.34\naccept:\n- what: a/b\n",
            "accept.0: needs a reason; write {what: ID, because: WHY} (line 3)",
        ),
        ("kubernetes: 1.34\naccept: [{what: a/b, because: }]\n", "accept.0: needs a reason"),
        ("kubernetes: 1.34\naccept: [{what: a/b, because: ' '}]\n", "accept.0.because"),
        ("kubernetes: 1.34\naccept: [{what: a/b, becuase: x}]\n", "did you mean 'because'"),
        ("kubernetes: 1.34\naccept: [{what: a/b, because: known, and drained}]\n", "holds a comma in quotes"),
        ("kubernetes: 1.34\naccept: [{what: a/b, because: x}, {what: a/b, because: z}]\n", "two entries are for 'a/b'"),
        ("kubernetes: 1.34\naccept: {what: a/b, because: x, until: 01/02/2027}\n", "write 2027-01-02 or 2027-02-01"),
        ("kubernetes: 1.34\naccept: {what: a/b, because: x, until: 30/06/27}\n", "with its whole year"),
        ("kubernetes: 1.34\naccept: {what: a/b, because: x, until: 2027-02-30}\n", "a date that exists"),
        ("kubernetes: 1.34\naccept: {what: a/b, because: x, until: 0}\n", "a date that exists"),
        ("kubernetes: 1.34\nassumed: [{what: x}]\n", "assumed.0.reason: Field required"),
        ("kubernetes: 1.34\nstoredVersions: {workloads: [v1]}\n", "not a CRD's name"),
        ("kubernetes: 1.34\nstoredVersions: {a.b: 'v1, v2'}\n", "not an API version"),
        ("kubernetes: 1.34\naddons: {lws: {version: 0.7, config: " + "{a: " * 150 + "}" * 152, "limit of 100 levels"),
        ("kubernetes: &a " + "x" * 10_000 + "\nnodes: [" + "*a," * 1000 + "]", "aliases expand"),
        ("kubernetes: 1.34\n" + "#" * (1 << 20), "limit of 1 MiB"),
        ("a: " + "[" * 5000, "nest"),
        ("a: &a [*a]\n", "contains itself"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)), "aliases expand"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(BadInput) as raised:
        load(tmp_path, text)
    assert str(tmp_path / "stack.yaml") in str(raised.value)
    assert cause in str(raised.value)


@given(st.integers(0, len(STACK)), st.integers(0, 12), st.text(":-[]{}&*!|>'\"#\n\t 0.1a\x00", max_size=6))
def test_a_damaged_stack_never_ends_in_a_traceback(tmp_path_factory, at, cut, inserted):
    with contextlib.suppress(BadInput):
        assert load(tmp_path_factory.getbasetemp(), STACK[:at] + inserted + STACK[at + cut :]).kubernetes.version


def test_settings_reach_any_key():
    sets = ["kubernetes=1.30", "kubernetes.runtimeConfig.scheduling.k8s.io/v1beta1=true", "kueue.config.a.b=3"]
    stack = with_settings(default_stack(), parse_settings(sets, ADDONS))
    assert (stack.kubernetes.version, stack.addons["kueue"].config) == ("1.30", {"a": {"b": 3}})
    assert stack.kubernetes.runtime_config == {"scheduling.k8s.io/v1beta1": "true"}


SPELLINGS = ["007", "010", "0755", "08", "0x1F", "1_000", "1e3", "1.10", "1.0", "on", "No", "y", "True", "2027-06-30"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_keeps_its_spelling(tmp_path, spelling):
    pool = "{name: 007, labels: {X: X}, taints: [{key: X, value: X}], resources: {cpu: 010, memory: 1e3}}"
    text = f"kubernetes: {{version: 1.34, runtimeConfig: {{a: X}}}}\nnodes: [{pool}]".replace("X", spelling)
    stack = with_settings(load(tmp_path, text), parse_settings([f"kubernetes.runtimeConfig.b={spelling}"], ADDONS))
    [pool] = stack.nodes
    assert (pool.name, pool.labels, pool.resources) == ("007", {spelling: spelling}, {"cpu": "010", "memory": "1e3"})
    assert (pool.taints[0].key, pool.taints[0].value) == (spelling, spelling)
    assert stack.kubernetes.runtime_config == {"a": spelling, "b": spelling}


@pytest.mark.parametrize("spelling", ["010", "0x1F", "1e3", "1.10", "on", "n"])
def test_a_helm_value_that_yaml_would_change_needs_quotes(tmp_path, spelling):
    text = "kubernetes: 1.34\naddons:\n  lws:\n    version: 0.7\n    helm:\n      values:\n        tag: {}\n"
    with pytest.raises(BadInput, match=r"helm.values.tag: YAML would change this value; .* quotes .*line 7"):
        load(tmp_path, text.format(spelling))
    with pytest.raises(BadInput, match="quotes"):
        with_settings(default_stack(), parse_settings([f"lws.helm.values.tag={spelling}"], ADDONS))
    assert load(tmp_path, text.format(repr(spelling))).addons["lws"].helm.values == {"tag": spelling}


def test_helm_values_as_people_write_them_are_read_as_helm_reads_them(tmp_path):
    text = "kubernetes: 1.34\naddons: {lws: {version: 0.7, helm: {values: %s}}}"
    values = "{enabled: yes, tls: Off, secret: {defaultMode: 0644}, resources: {limits: {cpu: 1.50}}}"
    assert load(tmp_path, text % values).addons["lws"].helm.values == {
        "enabled": True,
        "tls": False,
        "secret": {"defaultMode": 420},
        "resources": {"limits": {"cpu": 1.5}},
    }
    with pytest.raises(BadInput, match=r"podLabels.spot: YAML would change"):
        load(tmp_path, text % "{podLabels: {spot: yes}}")


def test_settings_that_can_mean_one_thing_are_taken(tmp_path):
    text = "kubernetes: {version: 1.34, featureGates: {A: on, B: False}}\n"
    text += "addons: {lws: {version: 0.7, config: {a: True, b: 0.50, c: 12:30, d: 2027-06-30, 80: [1.5, ~]}}}"
    stack = load(tmp_path, text)
    assert stack.kubernetes.feature_gates == {"A": True, "B": False}
    assert stack.addons["lws"].config == {"a": True, "b": 0.5, "c": "12:30", "d": "2027-06-30", "80": [1.5, None]}


@pytest.mark.parametrize("text", ["#abc", "a #b", "&abc", "*abc", "!abc", "@abc", "a,b", "http://a:1/b"])
def test_a_text_given_to_set_stays_whole(text):
    assert parse_settings([f"kueue.config.a={text}"], ADDONS) == {"kueue.config.a": text}


@pytest.mark.parametrize(
    "typed",
    [
        *("2027-06-30", "2027-6-30", "2027/06/30", "20270630", "2027-06-30T18:00:00Z", "2027-06-30 00:00"),
        *("30.06.2027", "6/30/2027", "30 June 2027", "30-Jun-2027", "June 30th, 2027", "'2027-06-30'"),
    ],
)
def test_what_is_accepted_assumed_and_stored_survives_settings(tmp_path, typed):
    text = f"kubernetes: 1.34\naccept:\n- what: a/b\n  because: no\n  until: {typed}\n"
    stack = load(tmp_path, text + "assumed: [{what: x, reason: z}]\nstoredVersions: {a.b: v1beta1}\n")
    changed = with_settings(stack, {"kubernetes": "1.33"})
    assert (changed.accept[0].because, changed.accept[0].until) == ("no", date(2027, 6, 30))
    assert (changed.assumed[0].reason, changed.stored_versions) == ("z", {"a.b": ("v1beta1",)})
    assert load(tmp_path, json.dumps(stack.as_data())) == load(tmp_path, yaml.safe_dump(stack.as_data())) == stack


@pytest.mark.parametrize(
    "text",
    [
        "kubernetes: MARKER",
        "kubernetes: {version: {token: MARKER}}",
        "schema: MARKER\nkubernetes: 1.34",
        "kubernetes: 1.34\nnodes: [{name: a, labels: {token: MARKER==}}]",
        "kubernetes: 1.34\naddons: {lws: {version: 0.7, helm: {password: a,MARKER1}}}",
        "kubernetes: 1.34\naddons: {lws: {version: 0.7, helm: {values: MARKER}}}",
    ],
)
def test_a_mistake_quotes_no_value(tmp_path, text):
    with pytest.raises(BadInput) as raised:
        load(tmp_path, text)
    assert "MARKER" not in str(raised.value)


@pytest.mark.parametrize(
    "assignment", ["keueu.config.a=MARKER", "kueue.config.a=[MARKER", "kueue" + ".a" * 2000 + "=1"]
)
def test_a_mistake_in_set_quotes_no_value(assignment):
    with pytest.raises(BadInput, match=r"^--set k") as raised:
        parse_settings([assignment], ADDONS)
    assert "MARKER" not in str(raised.value)


NUMBERS = st.integers(0, 200)
SUFFIXES = st.sampled_from(["", "-eks-113cf36", "-gke.1041000", "+k3s1", "+rke2r1", "-r10", "-r0-31.0.5"])


@given(NUMBERS, NUMBERS, NUMBERS, st.sampled_from(["", "v"]), SUFFIXES)
def test_a_vendors_spelling_is_the_same_release(major, minor, patch, prefix, suffix):
    assert Version.parse(f"{prefix}{major}.{minor}.{patch}{suffix}") == Version(major, minor, patch)


@given(st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS)))
def test_releases_are_ordered_by_number(numbers):
    tags = ["v{}.{}.{}".format(*each) for each in numbers] + ["main", "v1.2.3-rc.0"]
    assert releases(tags) == [Version(*each) for each in sorted(set(numbers))]
