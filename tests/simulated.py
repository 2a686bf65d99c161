"""A real `Cluster` on an API server in memory, with a clock that only the test moves. No controller runs in it."""

import heapq
import itertools
import json
import re
from contextlib import nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace

from gpurepro.cluster import Cluster
from gpurepro.cluster.rest import Rest
from gpurepro.cluster.work_queues import Backlog
from gpurepro.kube.api import Api, ApiError
from gpurepro.kube.waiting import Observation
from gpurepro.model.kinds import CRD
from gpurepro.objects import dig, merged
from gpurepro.stack import Stack


class Clock:
    def __init__(self):
        self.now = 0.0
        self._planned, self._order = [], itertools.count()

    def monotonic(self):
        return self.now

    time = monotonic

    def sleep(self, seconds):
        until = self.now + seconds
        while self._planned and self._planned[0][0] <= until:
            self.now, _, action = heapq.heappop(self._planned)
            action()
        self.now = until

    def after(self, seconds, action):
        heapq.heappush(self._planned, (self.now + seconds, next(self._order), action))

    def every(self, seconds, action):
        self.after(seconds, lambda: (action(), self.every(seconds, action)))

    def stamp(self, seconds_ahead=0):
        return datetime.fromtimestamp(int(self.now + seconds_ahead), UTC).isoformat()


class MemoryApi(Api):
    def __init__(self):
        self.writes, self.stored, self._revision = [], {}, 1

    def store(self, obj):
        """As a controller would, unseen by the client."""
        key = (obj["kind"], obj["metadata"]["name"])
        was = self.stored.get(key, {"metadata": {"uid": f"uid-{self._revision}", "generation": 1}})
        if (now := merged(was, obj)) != was:
            self._revision += 1
            self.stored[key] = merged(now, {"metadata": {"resourceVersion": str(self._revision)}})
        return self.stored[key]

    def revision(self):
        return self._revision

    def _resource(self, kind):
        return {"name": kind.kind, "namespaced": False}

    def request(self, method, path, body=None, *, query={}, **_):  # noqa: B006
        kind, name = re.fullmatch(r".*?/([A-Z]\w+)(?:/(.+))?", path).groups()
        if method in ("get", "delete") and name and (kind, name) not in self.stored:
            raise ApiError(404, "not found")
        if method == "delete":
            reply = self.stored.pop((kind, name))
        elif method != "get":
            obj = merged(body, {"kind": kind, "metadata": {"name": name or body["metadata"]["name"]}})
            reply = obj if query.get("dryRun") else self.store(obj)
        elif name:
            reply = self.stored[kind, name]
        else:
            key, _, value = query.get("labelSelector", "").partition("=")
            of_kind = [obj for (each, _), obj in self.stored.items() if each == kind]
            reply = {"items": [obj for obj in of_kind if not key or dig(obj, "metadata", "labels", key) == value]}
        return json.dumps(reply)


class SimulatedCluster(Cluster):
    def __init__(self, **addons):
        backend = SimpleNamespace(
            api=MemoryApi(),
            interventions=0,
            crowded=False,
            etcd_tallies=lambda _: None,
            check_alive=lambda: None,
            logs=lambda: {"kube-scheduler": "", "kube-controller-manager": ""},
            wait_for=lambda check, *_: check(),
        )
        super().__init__(Stack.model_validate({"kubernetes": "1.34.3", "addons": addons}), backend, None)
        self.clock = Clock()
        self.controllers_answer = True
        self.busy, self.unread, self.backing_off = [], [], False

    def define(self, kind):
        group, _, version = kind.api_version.partition("/")
        spec = {"group": group, "names": {"kind": kind.kind}, "versions": [{"name": version, "storage": True}]}
        return self.api.store(CRD.new(kind.kind.lower(), spec=spec))

    def rest(self):
        return Rest(self, self.clock)

    def canaries(self):
        return nullcontext(lambda: Observation(self.controllers_answer, "no controller has reconciled a canary"))

    def backlog(self):
        return Backlog(list(self.busy), self.unread, self.backing_off)
