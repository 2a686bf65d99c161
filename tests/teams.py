"""Builders for one team's corner of a live cluster."""

from gpurepro.addons.kueue import component as kueue
from gpurepro.model import builders, kinds
from gpurepro.model.builders import GPU
from gpurepro.objects import dig, is_true, merged
from gpurepro.stack import NodePool

QUEUE = "kueue.x-k8s.io/queue-name"


class Team:
    """One namespace, and the nodes with `pool` of that name."""

    def __init__(self, cluster, name):
        self.cluster, self.api, self.name = cluster, cluster.api, name

    def nodes(self, count=1, gpus=8, suffix="", labels=None, **options):
        labels = {"pool": self.name, **(labels or {})}
        pool = NodePool(name=self.name + suffix, count=count, gpus=gpus, labels=labels, **options)
        return self.cluster.create_nodes(pool)

    def new(self, kind, name, **body):
        return self.api.create(kind.new(name, self.name if kind.namespaced else None, **body))

    def submit(self, workload, queue="", labels=None, **spec):
        labels = {**({QUEUE: queue} if queue else {}), **(labels or {})}
        return self.api.create(merged(workload, {"metadata": {"namespace": self.name, "labels": labels}, "spec": spec}))

    def template(self, name, gpus=1, annotations=None, container=None, **spec):
        template = builders.pod_template(name, gpus=gpus, node_selector={"pool": self.name})
        template["spec"]["containers"] = [merged(template["spec"]["containers"][0], container or {})]
        return merged(template, {"metadata": {"annotations": annotations}, "spec": spec})

    def job(self, name, gpus=1, pods=1, queue="", labels=None, suspend=None, **options):
        template = self.template(name, gpus, restartPolicy="Never", **options)
        spec = {"template": template, "parallelism": pods, "completions": pods, "suspend": suspend}
        return self.submit(kinds.JOB.new(name), queue, labels, **spec)

    def deployment(self, name, gpus=1, pods=1, queue="", strategy=None, **options):
        spec = builders.replicated(name, pods) | {"template": self.template(name, gpus, **options)}
        return self.submit(kinds.DEPLOYMENT.new(name), queue, strategy=strategy, **spec)

    def pod(self, name, gpus=1, queue="", labels=None, **options):
        return self.submit(kinds.POD.new(name) | self._named(name, self.template(name, gpus, **options)), queue, labels)

    def real_pod(self, name, gpus=0, **options):
        placed = builders.pod_template(name, real_node=True)["spec"]
        selector = placed["nodeSelector"] | {"pool": None}
        return self.pod(name, gpus, nodeSelector=selector, tolerations=placed["tolerations"], **options)

    def queue(self, name="q", gpus=2, flavor=None, limits=None, **spec):
        """A LocalQueue and its ClusterQueue, with the team's flavor unless another is named."""
        if not flavor and not self.api.find(kueue.FLAVOR, self.name):
            self.new(kueue.FLAVOR, self.name, spec={})
        quota = {"name": flavor or self.name, "resources": [{"name": GPU, "nominalQuota": gpus, **(limits or {})}]}
        groups = [{"coveredResources": [GPU], "flavors": [quota]}]
        self.new(kueue.LOCAL_QUEUE, name, spec={"clusterQueue": f"{self.name}-{name}"})
        spec = {"namespaceSelector": {}, "resourceGroups": groups, **spec}
        return self.new(kueue.CLUSTER_QUEUE, f"{self.name}-{name}", spec=spec)

    def pods(self, name):
        return self.api.list(kinds.POD, self.name, labels=f"app={name}")

    def running(self, *names, pods=1):
        return lambda: all(sum(is_true(pod, "Ready") for pod in self.pods(name)) == pods for name in names)

    def workload(self, job):
        found = self.api.list(kueue.WORKLOAD, self.name)
        return next((each for each in found if dig(each, "metadata", "ownerReferences", 0, "name") == job), {})

    def judged(self, job):
        return lambda: bool(dig(self.workload(job), "status", "conditions"))

    def roll(self, deployment):
        self.api.patch(deployment, {"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}})

    @staticmethod
    def _named(name, template):
        return merged(template, {"metadata": {"name": name}})
