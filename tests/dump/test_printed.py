"""What kubectl and Go programs print."""

import pytest

from gpurepro.dump import logs, mentioning
from gpurepro.objects import dig
from reading import read_dump

POD = """
    Name:             serve-0
    Namespace:        ml
    Node:             gpu-1/10.0.0.4
    Labels:           app=serve
                      volcano.sh/gpu-num=1
    Annotations:      <none>
    Status:           Failed
    Reason:           UnexpectedAdmissionError
    Message:          Allocate failed: no devices
    Controlled By:    StatefulSet/serve
    Containers:
      main:
        Image:          example.com/serve:1
        State:          Waiting
          Reason:       ContainerCreating
        Restart Count:  2
        Limits:
          nvidia.com/gpu:  1
    Conditions:
      Type           Status
      PodScheduled   True
    Tolerations:      nvidia.com/gpu:NoSchedule op=Exists
    Events:
      Type     Reason     Age               From     Message
      ----     ------     ----              ----     -------
      Warning  Rejected   5s (x3 over 2m)   kubelet  no devices
      Normal   Scheduled  2m                         assigned to gpu-1


    Name:             serve-1
    Namespace:        ml
    Node:             <none>
    Labels:           <none>
    Status:           Pending
    Events:           <none>
    """


def test_described_pods_become_partial_objects_with_their_events(read):
    dump = read(POD)
    first, second = dump.of_kind("Pod")
    assert first.partial
    assert first.obj["metadata"] == {
        "name": "serve-0",
        "namespace": "ml",
        "labels": {"app": "serve", "volcano.sh/gpu-num": "1"},
        "ownerReferences": [{"kind": "StatefulSet", "name": "serve", "controller": True}],
    }
    assert first.obj["spec"]["nodeName"] == "gpu-1"
    assert first.obj["spec"]["containers"][0]["resources"] == {"limits": {"nvidia.com/gpu": "1"}}
    assert first.obj["spec"]["tolerations"] == [{"key": "nvidia.com/gpu", "effect": "NoSchedule", "operator": "Exists"}]
    assert first.obj["status"]["message"] == "Allocate failed: no devices"
    assert dig(first.obj, "status", "containerStatuses", 0, "state") == {"waiting": {"reason": "ContainerCreating"}}
    assert first.conditions == [{"type": "PodScheduled", "status": "True"}]
    assert (second.name, second.obj["status"]) == ("serve-1", {"phase": "Pending"})
    assert [(each.name, each.source, each.count, each.message) for each in dump.events] == [
        ("serve-0", "kubelet", 3, "no devices"),
        ("serve-0", "", 1, "assigned to gpu-1"),
    ]
    assert not dump.text


def test_a_described_node_has_its_capacity_taints_and_kubelet(read):
    dump = read("""
        Name:               gpu-1
        Roles:              <none>
        Labels:             nvidia.com/gpu.product=H100
        Taints:             nvidia.com/gpu=present:NoSchedule
        Conditions:
          Type   Status  LastHeartbeatTime                 LastTransitionTime                Reason        Message
          ----   ------  -----------------                 ------------------                ------        -------
          Ready  True    Mon, 02 Mar 2026 10:00:00 +0000   Mon, 02 Mar 2026 09:00:00 +0000   KubeletReady  all is well
        Capacity:
          cpu:             96
          nvidia.com/gpu:  8
        System Info:
          Kubelet Version:  v1.31.2
        """)
    (node,) = dump.of_kind("Node")
    assert node.obj["status"]["capacity"] == {"cpu": "96", "nvidia.com/gpu": "8"}
    assert node.obj["spec"]["taints"] == [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]
    assert node.conditions == [{"type": "Ready", "status": "True", "reason": "KubeletReady", "message": "all is well"}]
    assert str(dump.versions["kubernetes"].version) == "1.31.2"


def test_a_described_custom_resource_keeps_its_conditions_apart(read):
    dump = read("""
        Name:         job-a-1f
        Namespace:    ml
        Labels:       <none>
        API Version:  kueue.x-k8s.io/v1beta2
        Kind:         Workload
        Metadata:
          Owner References:
            Kind:  Job
            Name:  a
          UID:     u-1
        Spec:
          Script:  set -e

        train: now
          Queue Name:  team
        Status:
          Conditions:
            Message:  passed over a100: insufficient unused quota
            Status:   True
            Type:     QuotaReserved
            Message:  admitted
            Status:   True
            Type:     Admitted
        Events:       <none>
        """)
    (found,) = dump.of_kind("Workload", "kueue.x-k8s.io")
    assert [(each["type"], each["status"]) for each in found.conditions] == [
        ("QuotaReserved", "True"),
        ("Admitted", "True"),
    ]
    assert found.obj["metadata"]["ownerReferences"] == [{"kind": "Job", "name": "a"}]
    assert found.obj["spec"] == {"script": "set -e", "queueName": "team"}
    assert not dump.text


def test_a_described_secret_loses_its_token(read):
    dump = read("Name:    s\nLabels:  <none>\n\nType:  Opaque\n\nData\n====\nca:     9 bytes\ntoken:  UNWANTED\n")
    assert [found.kind for found in dump.objects] == ["Secret"]
    assert "UNWANTED" not in repr(dump)


def test_a_long_annotation_is_read_from_below_its_key(read):
    (found,) = read("Name:  a\nAnnotations:  a: b\n              long:\n                c: d\n").objects
    assert found.obj["metadata"]["annotations"] == {"a": "b", "long": "c: d"}


def test_prose_that_looks_like_fields_stays_text(read):
    dump = read("Name: Sam\nStatus: annoyed\nNote: it broke\n\nNAME OF THE GAME\nis patience\n")
    assert not dump.objects
    assert list(dump.search("annoyed Note: it broke"))
    assert list(dump.search("is patience"))


@pytest.mark.parametrize(
    "text",
    [
        "LAST SEEN   TYPE      REASON   OBJECT        MESSAGE\n3m          Warning   Failed   statefulset/a   too long",
        "ml   3m (x2 over 9m)   Warning   Failed   StatefulSet/a   too long",
        "LAST SEEN   TYPE   REASON   OBJECT   SUBOBJECT   SOURCE   MESSAGE   FIRST SEEN   COUNT   NAME\n"
        "3m   Warning   Failed   statefulset/a       statefulset-controller   too long   9m   2   a.17f3",
        "$ kubectl describe sts a\n      Warning  Failed  3m (x2 over 9m)  statefulset-controller  too\nlong",
    ],
)
def test_events_are_read_from_every_table(read, text):
    (event,) = read(text.encode()).events
    assert (event.type, event.reason, event.kind, event.name) == ("Warning", "Failed", "StatefulSet", "a")
    assert event.message == "too long"


@pytest.mark.parametrize(
    "text",
    [
        "NAME   READY   STATUS    RESTARTS     AGE\nx-0    0/1     Pending   2 (1m ago)   9m\nthat is all we have",
        "NAME READY STATUS RESTARTS AGE\nx-0 0/1 Pending 2 (1m ago) 9m\nthat is all we have",
        "NAME\tREADY\tSTATUS\tRESTARTS\tAGE\npod/x-0\t0/1\tPending\t2 (1m ago)\t9m\n...",
        "NAME   READY   STATUS    RESTARTS     AGE\na-longer-name-x-0    0/1     Pending   2 (1m ago)   9m",
        "ml   x-0    0/1     Pending   2 (1m ago)   9m",
        "NAME READY STATUS RESTARTS AGE x-0 0/1 Pending 2 (1m ago) 9m ...",
    ],
)
def test_a_pod_table_is_read_however_it_was_pasted(read, text):
    (row,) = read(text).rows("Pod")
    assert row.name.endswith("x-0")
    assert (row["STATUS"], row["RESTARTS"], row["AGE"], row["NODE"]) == ("Pending", "2 (1m ago)", "9m", "")


def test_empty_cells_stay_in_their_columns(read):
    held, admitted = read("""
        NAME   QUEUE   RESERVED IN   ADMITTED   FINISHED   AGE
        a      team                                        5m
        b      team    gpus          True                  6m
        """).rows("Workload")
    assert (held["RESERVED IN"], held["AGE"], admitted["ADMITTED"], admitted["FINISHED"]) == ("", "5m", "True", "")


def test_the_command_above_a_table_gives_its_kind(read):
    assert read("$ kubectl -n ml get lws\nNAME   AGE\nchat   5m\n").tables[0].kind == "LeaderWorkerSet"


DEBUG_2 = """goroutine 7 [semacquire, 12 minutes]:
sync.(*WaitGroup).Wait(0xc000123?)
\t/go/src/sync/waitgroup.go:116 +0x48
example.com/cache.(*Context).registerNodes(0x1, {0x2, 0x3})
\t/src/context.go:10 +0x1
created by example.com/cache.Start in goroutine 1
\t/src/start.go:3 +0x2

goroutine 8 [select]:
main.idle(...)
\t/src/main.go:9

"""
DEBUG_1 = "goroutine profile: total 5\n5 @ 0x1 0x2\n#\t0x1\tsync.(*RWMutex).Lock+0x69\tsync/rwmutex.go:152\n\n"


def test_goroutine_dumps_in_one_file_are_kept_apart(read):
    dump = read((DEBUG_2 + "A minute later:\n" + DEBUG_2 + DEBUG_1 + DEBUG_1).encode())
    assert [len(each.goroutines) for each in dump.goroutine_dumps] == [2, 2, 1, 1]
    waiting = dump.goroutine_dumps[1].goroutines[0]
    assert (waiting.id, waiting.state, waiting.minutes, waiting.place.line) == (7, "semacquire", 12, 14)
    assert waiting.frames == ("sync.(*WaitGroup).Wait", "example.com/cache.(*Context).registerNodes")
    assert waiting.within("WaitGroup).Wait", "registerNodes")
    assert not waiting.within("Start")
    grouped = dump.goroutine_dumps[2].goroutines[0]
    assert (grouped.count, grouped.frames) == (5, ("sync.(*RWMutex).Lock",))


@pytest.mark.parametrize(
    "line",
    [
        'E0302 10:00:00.123456       1 job.go:7] "failed" err="a \\"boom\\""',
        '{"level":"error","ts":"2026-03-02T10:00:00Z","msg":"a \\"boom\\""}',
        '{"application":"x","level":"error","msg":"a \\"boom\\""}',
        '2026-03-02T10:00:00.123Z\tERROR\tcore\ta "boom"',
        'time="2026-03-02T10:00:00Z" level=error msg="a \\"boom\\""',
        'Mar  2 10:00:00 gpu-1 kubelet[812]: a "boom"',
    ],
)
def test_log_lines_are_kept_only_if_asked_for_and_are_never_free_text(read, line):
    dump = read(f"{line.replace('boom', 'calm')}\n{line}\n", keep_line=mentioning("boom"))
    assert [found.place.line for found in dump.search('a "boom"', dump.logs)] == [2]
    assert (len(dump.logs), dump.text) == (1, ())


def test_a_pasted_log_line_is_unwrapped(read):
    dump = read('E0302 10:00:00.123456 1 job_controller.go:7] "syncing" err="startTime cannot\nbe removed"\n')
    assert list(dump.search("startTime cannot be removed", dump.logs))


def test_a_common_log_line_cannot_crowd_out_a_rare_one(read, monkeypatch):
    monkeypatch.setattr(logs, "MAX_LINES_PER_FILE", 4)
    dump = read("level=error rare\n" + "level=info common\n" * 50, keep_line=mentioning("rare", "common"))
    assert [line.place.line for line in dump.logs] == [1, 48, 49, 50, 51]
    assert "too many log lines" in dump.unread[0].reason


def test_all_logs_together_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_TOTAL", 50_000)
    for number in range(10):
        (tmp_path / f"{number}.log").write_text("level=info busy\n" * 500)
    dump = read_dump([tmp_path])
    assert len(dump.logs) < 500
    assert len({line.place.file for line in dump.logs}) == 10


def test_a_pod_s_own_output_is_a_log_whatever_it_looks_like(read):
    dump = read("kind: Job\nmetadata: {name: a}\nwe run k8s 1.20\n", name="ml/trainer/logs.txt")
    assert (len(dump.logs), dump.objects, dump.text, dump.versions) == (3, (), (), {})


def test_search_joins_wrapped_lines_and_quotes_safely(read):
    dump = read("x " * 300 + "\nit couldn''t find \\\"a\x07\\\"\nanywhere\n" + "y " * 300, name="a\x1b[2Jb")
    (found,) = dump.search(r"couldn't find \"(\w).\" anywhere")
    assert (found.place.line, found.match[1]) == (2, "a")
    assert "couldn't find" in found.quote
    assert len(found.quote) < 250
    assert str(found).isprintable()
