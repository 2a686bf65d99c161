"""Small platform repositories, in each form that people keep one."""

import json
import subprocess

import yaml

from gpurepro.addons.registry import installer_of
from gpurepro.artifacts import Artifacts
from gpurepro.model import builders
from gpurepro.stack import AddonSpec

URL = "https://git.example/acme/platform.git"
FORMS = ("flux", "argocd", "helm-charts", "address", "copied", "dependency")
WITH_VALUES = ("flux", "argocd", "helm-charts", "dependency")


def write(root, files):
    """A text, a document, or a list of documents for each name."""
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        documents = content if isinstance(content, list) else [content]
        path.write_text(content if isinstance(content, str) else yaml.safe_dump_all(documents))
    return root


def git(root, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-C", root, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(root, files):
    write(root, files)
    if not (root / ".git").exists():
        git(root, "init", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "commit", "--allow-empty", "--message=change")
    return root


def manifest(api_version, kind, name, namespace=None, **body):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def job(name="train", namespace="team", **labels):
    return builders.job(name, namespace=namespace, labels=labels, gpus=1)


def queued_job(name):
    return job(name, **{"kueue.x-k8s.io/queue-name": "gpus"})


def queues(gpus=2):
    version, quota = "kueue.x-k8s.io/v1beta2", [{"name": "nvidia.com/gpu", "nominalQuota": gpus}]
    groups = [{"coveredResources": ["nvidia.com/gpu"], "flavors": [{"name": "a100", "resources": quota}]}]
    return [
        manifest("v1", "Namespace", "team"),
        manifest(version, "ResourceFlavor", "a100"),
        manifest(version, "ClusterQueue", "gpus", spec={"namespaceSelector": {}, "resourceGroups": groups}),
        manifest(version, "LocalQueue", "gpus", "team", spec={"clusterQueue": "gpus"}),
    ]


def managing(*frameworks):
    """Values for Kueue's chart."""
    config = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": ":8081"},
        "metrics": {"bindAddress": ":8443"},
        "webhook": {"port": 9443},
        "integrations": {"frameworks": list(frameworks)},
    }
    return {"managerConfig": {"controllerManagerConfigYaml": yaml.safe_dump(config)}}


def flux_kustomization(name, path, **spec):
    spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}, **spec}
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec)


def helm_release(chart, version, namespace=None, **spec):
    namespace = namespace or f"{chart}-system"
    source = {"kind": "HelmRepository", "name": f"{chart}-charts"}
    spec = {"chart": {"spec": {"chart": chart, "version": version, "sourceRef": source}}, **spec}
    return [
        manifest("source.toolkit.fluxcd.io/v1", *source.values(), namespace, spec={"url": "oci://mirror.example/c"}),
        manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", chart, namespace, spec=spec),
    ]


def application(name, namespace, *sources):
    spec = {"sources": [{"repoURL": URL} | each for each in sources], "destination": {"namespace": namespace}}
    return manifest("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec)


def chart(name, templates, values=None, **about):
    return {
        f"{name}/Chart.yaml": {"apiVersion": "v2", "name": name.rpartition("/")[2], "version": "1.0.0", **about},
        f"{name}/values.yaml": values or {},
        **{f"{name}/templates/{file}": text for file, text in templates.items()},
    }


def platform(form, addon, version, work, values=None):
    """The files of a repository whose folder `prod` installs that add-on and applies `work`."""
    namespace, values = f"{addon}-system", values or {}
    if form == "flux":
        return {
            "prod/sync.yaml": [flux_kustomization("infra", "./infra"), flux_kustomization("apps", "./apps")],
            "infra/release.yaml": helm_release(addon, version, values=values),
            "apps/work.yaml": work,
        }
    if form == "argocd":
        source = {"repoURL": "mirror.example/c", "chart": addon, "targetRevision": version}
        source["helm"] = {"valueFiles": ["$repo/infra/values.yaml"]}
        return {
            "prod/infra.yaml": application(addon, namespace, source, {"ref": "repo"}),
            "prod/apps.yaml": application("apps", "team", {"path": "apps"}),
            "infra/values.yaml": values,
            "apps/work.yaml": work,
        }
    files = {"prod/work.yaml": work}
    if form == "helm-charts":
        entry = {"name": addon, "repo": "oci://mirror.example/c", "version": version, "releaseName": addon}
        entry |= {"namespace": namespace, "valuesFile": "values.yaml", "includeCRDs": True}
        kustomization = {"resources": ["work.yaml"], "helmCharts": [entry]}
        return files | {"prod/kustomization.yaml": kustomization, "prod/values.yaml": values}
    if form == "address":
        address = f"https://github.com/kubernetes-sigs/{addon}/releases/download/v{version}/manifests.yaml"
        return files | {"prod/kustomization.yaml": {"resources": [address, "work.yaml"]}}
    if form == "dependency":
        dependency = {"name": addon, "version": version, "repository": "oci://mirror.example/c"}
        wrapper = chart("charts/wrapper", {}, {addon: values}, dependencies=[dependency])
        source = {"path": "charts/wrapper"}
        return files | wrapper | {"prod/infra.yaml": application(addon, namespace, source)}
    return files | {"prod/release.yaml": release_file(addon, version)}


def release_file(addon, version):
    """As the release's manifests.yaml, which names the official image."""
    installer = installer_of(addon)
    objects = installer.objects(AddonSpec(version=version), Artifacts())
    installer.layout.container(installer.layout.deployment_in(objects))["image"] = (
        f"mirror.example/{addon}/{addon}:v{version}"
    )
    return "".join(f"---\n{json.dumps(obj)}\n" for obj in objects)
