import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diagnosing import CATALOGUE, diagnosis_of
from gpurepro.addons.registry import addon_names
from gpurepro.diagnose.releases import command_for, rules_out
from gpurepro.dump import ComponentVersion, Dump, Excerpt, Place
from gpurepro.signs import Case
from gpurepro.stack.settings import parse_settings
from gpurepro.versions import Version


def running(previous=None, **versions):
    evidence = Excerpt("", Place("ticket"))
    before = previous and Version.parse(previous)
    return {
        name: ComponentVersion(Version.parse(text), text, evidence, False, before) for name, text in versions.items()
    }


@pytest.mark.parametrize(
    ("name", "versions", "is_out"),
    [
        ("kubernetes/resumed-job-status-stale", running(), False),
        ("kubernetes/resumed-job-status-stale", running(kubernetes="1.33"), False),
        ("kubernetes/resumed-job-status-stale", running(kubernetes="1.33.5"), False),
        ("kubernetes/resumed-job-status-stale", running(kubernetes="1.33.6"), True),
        ("kubernetes/resumed-job-status-stale", running(kubernetes="1.31"), True),
        ("lws/statefulset-loop", running(kubernetes="1.30.3"), False),
        ("lws/statefulset-loop", running(kubernetes="1.31.0"), True),
        ("lws/upgrade-rolls-subgroups", running(lws="0.7.0", previous="0.5.1"), False),
        ("lws/upgrade-rolls-subgroups", running(lws="0.7.0", previous="0.6.0"), True),
        ("gpu-node/kubelet-restart-stops-pod", running(kubernetes="1.25.16"), False),
        ("kueue/quota-in-use", running(kueue="0.3.0"), False),
    ],
)
def test_versions_rule_a_failure_out_only_where_the_catalogue_knows(name, versions, is_out):
    assert bool(rules_out(CATALOGUE[name], Case(Dump(versions=versions)))) == is_out


@pytest.mark.parametrize(
    ("name", "versions", "settings"),
    [
        ("lws/statefulset-loop", running(kubernetes="1.25", kueue="0.9.1"), ["kubernetes=1.25", "lws=0.8.0"]),
        ("lws/name-too-long", running(kubernetes="1.29.4", lws="0.10.0"), ["lws=0.10.0"]),
        ("lws/name-too-long", running(kubernetes="1.30.3"), ["kubernetes=1.30.3"]),
        ("kueue/quota-in-use", running(kubernetes="1.28.3", kueue="0.17.0"), ["kueue=0.17.0"]),
        (
            "lws/statefulset-loop",
            running(kubernetes="1.28.3", lws="0.5.0"),
            ["kubernetes=1.28.3", "kubernetes.featureGates.StatefulSetStartOrdinal=false", "lws=0.5.0"],
        ),
        ("lws/gang-rejected", running(kubernetes="1.35.2", lws="0.11.0"), ["lws=0.11.0"]),
    ],
)
def test_the_command_sets_what_the_scenario_uses_and_can_run_on(name, versions, settings):
    assert shlex.split(command_for(CATALOGUE[name], versions))[4::2] == settings


@given(st.sampled_from(list(CATALOGUE)), st.integers(0, 3), st.integers(0, 40), st.sampled_from(["", ".0", ".12"]))
def test_up_understands_every_command(name, major, minor, patch):
    versions = running(**dict.fromkeys(["kubernetes", "cce", *addon_names()], f"{major}.{minor}{patch}"))
    words = shlex.split(command_for(CATALOGUE[name], versions))
    assert words[:3] == ["gpurepro", "up", name]
    assert set(words[3::2]) <= {"--set"}
    assert len(parse_settings(words[4::2], addon_names())) == len(words[4::2])


@pytest.mark.parametrize(
    ("cluster", "addon", "verdict"),
    [
        ("v1.27.16-r10", "2.1.41", "in"),
        ("v1.27.16-r20", "2.1.41", "out"),
        ("v1.27.16-r20", "2.7.57", "in"),
        ("v1.28.15-r9", "2.7.57", "in"),
        ("v1.28.15-r10", "2.7.57", "out"),
        ("v1.30.10-r0", "2.7.60", "out"),
        ("v1.31.1-r10", "2.7.60", "in"),
        ("v1.31.4-r0", "2.7.60", "out"),
        ("v1.32.1-r0", "2.7.60", "out"),
        ("v1.25.16-r20", "2.1.50", "in"),
        ("v1.25.16-r20", "2.1.40", "out"),
        ("v1.28.15", "2.7.57", "open"),
    ],
)
def test_huaweis_table_speaks_for_or_against_the_vgpu_failure(tmp_path, cluster, addon, verdict):
    (tmp_path / "ticket").write_text(
        f"CCE {cluster}, add-on {addon}. Hundreds of vGPU pods are UnexpectedAdmissionError."
    )
    diagnosis = diagnosis_of(tmp_path / "ticket")
    [only] = diagnosis.findings
    evidence = str(only.evidence)
    assert ("out" if "go together" in evidence else "in" if "too old" in evidence else "open") == verdict


def test_huaweis_table_sets_it_aside_where_the_server_gave_the_version(tmp_path):
    (tmp_path / "ticket").write_text("Server Version: v1.32.1-r0\nHundreds of vGPU pods are UnexpectedAdmissionError.")
    [only] = diagnosis_of(tmp_path / "ticket").set_aside
    assert "Huawei's table" in only.reason


@pytest.mark.parametrize(
    ("line", "component", "version"),
    [
        (
            '{"built":"1970-01-01T00:00:00Z","commit":"","level":"info","msg":"ArgoCD Application Controller is '
            'starting","namespace":"argocd","time":"2026-01-01T09:51:54Z","version":"v3.2.6+unknown"}',
            "argocd",
            "3.2.6",
        ),
        (
            'I0101 09:00:00.000000 51 controllermanager.go:191] "Starting" version="v1.34.0"\n'
            + "I0101 09:00:01.000000 51 leaderelection.go:257] waiting\n" * 200
            + 'I0101 09:30:00.000000 52 controllermanager.go:191] "Starting" version="v1.34.3"',
            "kubernetes",
            "1.34.3",
        ),
    ],
    ids=["sorted keys", "a restart"],
)
def test_a_log_gives_the_version_that_started_last(tmp_path, line, component, version):
    (tmp_path / "log").write_text(line)
    assert str(diagnosis_of(tmp_path / "log").versions[component].version) == version
