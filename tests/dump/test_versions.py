import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reading import read_dump


def summary(dump):
    """`?` marks a guess."""
    return " ".join(
        f"{name}={f'{found.previous}>' if found.previous else ''}{found.version}{'?' * found.guess}"
        for name, found in sorted(dump.versions.items())
    )


def running(kind, image, name="x", **spec):
    template = {"spec": {"containers": [{"image": image}]}}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": {"template": template, **spec}}


STARTED = 'I0102 10:00:00.000000      55 controllermanager.go:191] "Starting" version="v{}"'
CASES = {
    "Client Version: v1.33.0\nKustomize Version: v5.6.0\nServer Version: v1.31.2-eks-7f9249a": "kubernetes=1.31.2",
    'Client Version: version.Info{Major:"1", Minor:"27", GitVersion:"v1.27.1-gke.1"}\n'
    'Server Version: version.Info{Major:"1", Minor:"25+", GitVersion:"v1.25.9", Compiler:"gc"}': "kubernetes=1.25.9",
    "Kubernetes version (use `kubectl version`):\nClient Version: v1.33.0-eks-1": "",
    "Client Version: 4.16.2\nServer Version: 4.16.9\nKubernetes Version: v1.29.7+4510e9c": "kubernetes=1.29.7?",
    '{"clientVersion": {"major": "1", "gitVersion": "v1.33.0"}}': "",
    '{"clientVersion": {"gitVersion": "v1.33.0"}, "serverVersion": {"gitVersion": "v1.30.4"}}': "kubernetes=1.30.4",
    "clientVersion:\n  gitVersion: v1.33.0\nserverVersion:\n  gitVersion: v1.30.4": "kubernetes=1.30.4",
    '{"major": "1", "minor": "30", "gitVersion": "v1.30.4+k3s1"}': "kubernetes=1.30.4",
    '{"info": {"gitVersion": "v1.30.4"}, "string": "v1.30.4"}': "kubernetes=1.30.4",
    "NAME   STATUS   ROLES    AGE   VERSION\nn1     Ready    <none>   4d    v1.29.1": "kubernetes=1.29.1?",
    "We run k8s 1.30 and Kueue v0.17.0.": "kubernetes=1.30? kueue=0.17.0?",
    "### Kubernetes version\n\n1.32.x": "kubernetes=1.32?",
    "- Kubernetes version:\n- LWS version (use `git describe`): v0.6.1": "lws=0.6.1?",
    "Kubernetes 1.30, to be exact GKE 1.30.5-gke.1014001": "kubernetes=1.30.5?",
    "We upgraded LeaderWorkerSet from 0.7.0 to 0.8.0.": "lws=0.7.0>0.8.0?",
    "It began when we went from Kueue 0.16.2 to Kueue 0.17.0.": "kueue=0.16.2>0.17.0?",
    "Would upgrading Kueue from 0.17.0 to 0.19.1 help?": "kueue=0.17.0?",
    "We plan to move our LWS 0.7.0 -> 0.8.0 in May.": "lws=0.7.0?",
    "Is it safe to go from Kueue 0.16.2 to 0.17.0?": "kueue=0.16.2?",
    "Can it be that after upgrading LWS from 0.7.0 to 0.8.0 pods restart?": "lws=0.7.0>0.8.0?",
    "I can see restarts following the LWS 0.7.0 -> 0.8.0 upgrade.": "lws=0.7.0>0.8.0?",
    "lws 0.5.0 \u2192 0.6.0": "lws=0.5.0>0.6.0?",
    "It worked on Kueue 0.16.0 and is fixed in Kueue 0.19.1, but we have Kueue 0.17.0.": "kueue=0.17.0?",
    "It needs Kubernetes 1.27, the docs say Kubernetes 1.26+.": "",
    "This is version 1.5.2 of YuniKorn.": "yunikorn=1.5.2?",
    "kubectl 1.31, kind v0.30.0, Kueue operator 1.0.0, cluster 1.20.3.4, Argo CD chart 7.8.2": "",
    "argocd: v3.0.1+2bcef48\nargocd-server: v2.14.3+71fd4e5": "argocd=2.14.3",
    "argocd: v3.0.1+2bcef48": "",
    "JobSet v0.3.0 and Volcano 1.9.0": "jobset=0.3.0? volcano=1.9.0?",
    "quay.io/kuberay/operator:v1.4.0 beside example.com/operator:v1.9.0": "kuberay=1.4.0?",
    "kind: Pod\nspec:\n  containers:\n  - image: kubeflow/training-operator:v1-04f9f13": "training-operator=1.8.1",
    "codeflare-sdk==0.21.1\nkubernetes==31.0.0": "codeflare=0.21.1",
    "Name: codeflare-sdk\nVersion: 0.21.1": "codeflare=0.21.1",
    "NAME\tNAMESPACE\tREVISION\tUPDATED\tSTATUS\tCHART\tAPP VERSION\n"
    "cd\targocd\t3\t2026-03-02 10:00:00.1 +0000 UTC\tdeployed\targo-cd-7.8.2\tv2.14.2": "argocd=2.14.2",
    "image: apache/yunikorn:scheduler-1.5.1": "yunikorn=1.5.1?",
    '{"level":"info","logger":"setup","msg":"Initializing","gitVersion":"v0.11.4"}\n'
    '{"level":"info","msg":"loaded","config":"apiVersion: config.kueue.x-k8s.io/v1beta1"}': "kueue=0.11.4",
    '{"level":"info","logger":"setup","msg":"Initializing","gitVersion":"v0.8.0"}\n'
    '{"level":"info","msg":"Starting Controller","controller":"jobset"}': "",
    '{"level":"info","logger":"setup","msg":"Initializing","gitVersion":"v0.8.0"}\n'
    '{"level":"info","msg":"Starting Controller","controllerGroup":"kueue.x-k8s.io"}': "kueue=0.8.0?",
    "CCE cluster v1.28.15-r0, GPU add-on version 2.7.60": "cce=1.28.15? cce-gpu-addon=2.7.60? kubernetes=1.28.15?",
    "CCE AI Suite (NVIDIA GPU) 2.1.41": "cce-gpu-addon=2.1.41?",
    f"{STARTED.format('1.34.0')}\n{STARTED.format('1.34.3')}": "kubernetes=1.34.3",
    f"{STARTED.format('1.34.3')}\n{STARTED.format('1.34.0')}": "kubernetes=1.34.3?",
    "Our storage add-on 2.1.41 is fine": "",
    json.dumps(running("Deployment", "mirror:5000/kueue/kueue:v0.17.0@sha256:ab")): "kueue=0.17.0",
    json.dumps(running("Deployment", "example.com/lws:v0.9.0-rc.1")): "lws=0.9.0?",
    json.dumps(running("Deployment", "example.com/not-kueue:v0.3.0")): "",
    json.dumps(
        [running("ReplicaSet", "r/lws:v0.5.0", replicas=0), running("Deployment", "r/lws:v0.6.0")]
    ): "lws=0.5.0>0.6.0",
    json.dumps([running("Deployment", f"r/lws:v0.{minor}.0", f"d{minor}") for minor in (6, 7)]): "lws=0.6.0?",
    "Kueue 0.16.0, I think.\n" + json.dumps(running("Deployment", "r/kueue:v0.17.0")): "kueue=0.17.0",
}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_versions_are_found_and_guesses_marked(read, text, expected):
    assert summary(read(text)) == expected


def test_a_version_has_its_evidence_and_cce_its_revision(read):
    found = read("Hello,\nhere it is:\nServer Version: v1.29.10-r10-29.0.4\n").versions["cce"]
    assert (found.revision, found.evidence.place.line) == (10, 3)
    assert found.evidence.quote == "kubernetes 1.29.10"


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(10, 60), st.integers(10, 60), st.integers(0, 30), st.sampled_from(["", "-eks-1a", "+rke2r1"]))
def test_the_client_s_version_never_wins(read, client, minor, patch, suffix):
    dump = read(f"Client Version: v1.{client}.1{suffix}\nServer Version: v1.{minor}.{patch}{suffix}\n")
    assert summary(dump) == f"kubernetes=1.{minor}.{patch}"


def test_a_start_up_line_is_its_callers_whatever_kind_the_log_names_next(tmp_path):
    (log := tmp_path / "manager.log").write_text(
        '{"level":"info","ts":"2026-01-01T00:00:00Z","caller":"kueue/main.go:172","msg":"Initializing",'
        '"gitVersion":"v0.19.1","gitCommit":"abcd01234"}\n'
        '{"level":"info","ts":"2026-01-01T00:00:01Z","msg":"No matching API","gvk":"jobset.x-k8s.io/v1alpha2"}\n'
    )
    assert {name: str(each.version) for name, each in read_dump([log]).versions.items()} == {"kueue": "0.19.1"}
