"""The checks, against a scheduler that answers from a script."""

import pytest

from gpurepro.addons import yunikorn
from gpurepro.addons.yunikorn import deadlock
from gpurepro.addons.yunikorn.cycles import NODE_REGISTRATION, QUEUE_LOCK, call_chain, parse
from gpurepro.errors import GpureproError
from gpurepro.kube.api import ApiError

CORE, SHIM = "github.com/apache/yunikorn-core/pkg", "github.com/apache/yunikorn-k8shim/pkg"
QUEUE, CONTEXT = f"{CORE}/scheduler/objects.(*Queue)", f"{SHIM}/cache.(*Context)"
READ_LOCK = ["sync.runtime_SemacquireRWMutexR", "sync.(*RWMutex).RLock"]
WRITE_LOCK = ["sync.runtime_SemacquireMutex", "sync.(*Mutex).lockSlow", "sync.(*Mutex).Lock", "sync.(*RWMutex).Lock"]
READER = [*READ_LOCK, f"{QUEUE}.internalHeadRoom", f"{QUEUE}.getHeadRoom", f"{QUEUE}.GetPartitionQueueDAOInfo"]
WRITER = [*WRITE_LOCK, f"{QUEUE}.SetMaxResource"]
REGISTRAR = ["sync.(*WaitGroup).Wait", f"{CONTEXT}.registerNodes", f"{CONTEXT}.updateNode"]
RELEASER = [*WRITE_LOCK, f"{CONTEXT}.ForgetPod", f"{CORE}/rmproxy.(*RMProxy).handleRMEvents"]
STATE_DUMPER = [*READ_LOCK, f"{CORE}/webservice.doStateDump"]


def dump(*stacks, first_id=1):
    return "\n".join(
        f"goroutine {number} [semacquire]:\n" + "".join(f"{frame}(0xc000?)\n\t/src/a.go:7 +0x25\n" for frame in stack)
        for number, stack in enumerate(stacks, first_id)
    )


STUCK = dump(READER, WRITER, STATE_DUMPER)


class Scheduler:
    """Plays the site and its API. The last dump repeats, and one that is an error is raised."""

    def __init__(self, *dumps, node=None, state_dump_hangs=True):
        self.api, self.uid, self.attached, self.asked = self, "first", {}, []
        self.dumps, self.node, self.state_dump_hangs = list(dumps), node, state_dump_hangs

    def attach(self, name, text):
        self.attached[name] = text

    def find(self, kind, name):
        return {"spec": {"nodeName": self.node}}

    def list(self, kind, labels):
        return [{"metadata": {"uid": self.uid}}]

    def logs(self, pod):
        return "09:00\tINFO\tshim\tno ERROR here\n09:01\tERROR\tcore\tone\n"

    def from_pod(self, pod, port, path, **options):
        self.asked.append(endpoint := path.rpartition("/")[2])
        if endpoint == "fullstatedump" and self.state_dump_hangs:
            raise ApiError(0, "timed out")
        if endpoint != "goroutine":
            return '{"Healthy": true}'
        answer = self.dumps.pop(0) if self.dumps[1:] else self.dumps[0]
        if isinstance(answer, Exception):
            raise answer
        return answer


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(deadlock, "_SECONDS_BETWEEN_DUMPS", 0)


def stuck_ids(cycle, *texts):
    return [each.id for each in cycle.stuck_in([parse(text) for text in texts])]


def test_each_cycle_finds_its_own_goroutines():
    both = dump(READER, WRITER, REGISTRAR, RELEASER)
    assert stuck_ids(QUEUE_LOCK, both, both, both) == [1, 2]
    assert stuck_ids(NODE_REGISTRATION, both, both, both) == [3, 4]


@pytest.mark.parametrize(
    "later",
    [dump(READER, WRITER, first_id=8), dump(READER), dump(READER, [*WRITE_LOCK, f"{QUEUE}.incPendingResource"])],
    ids=["other goroutines", "one has ended", "one has moved"],
)
def test_goroutines_that_do_not_stay_put_are_no_cycle(later):
    assert stuck_ids(QUEUE_LOCK, STUCK, STUCK, later) == []
    assert stuck_ids(QUEUE_LOCK, STUCK, later, STUCK) == []


def test_those_who_only_wait_behind_a_lock_are_no_cycle():
    child = [*READER[:-1], f"{QUEUE}.getHeadRoom", READER[-1]]
    informer = [*WRITE_LOCK, f"{CONTEXT}.UpdatePod"]
    assert stuck_ids(QUEUE_LOCK, dump(child, WRITER)) == []
    assert stuck_ids(NODE_REGISTRATION, dump(REGISTRAR, informer)) == []


def test_the_lock_wrapper_of_later_releases_hides_no_cycle():
    wrapper = ["github.com/sasha-s/go-deadlock.lock", "github.com/sasha-s/go-deadlock.(*RWMutex).Lock"]
    assert stuck_ids(NODE_REGISTRATION, dump(REGISTRAR, [*WRITE_LOCK, *wrapper, *RELEASER[-2:]])) == [1, 2]


def test_a_call_chain_begins_at_the_call_that_blocks():
    assert call_chain(parse(dump(WRITER))[0]) == "RWMutex.Lock < Queue.SetMaxResource"


@pytest.mark.parametrize("text", ["", "404 page not found\n"])
def test_an_answer_that_is_no_dump_is_an_error(text):
    with pytest.raises(GpureproError, match="expected one goroutine dump"):
        parse(text)


def test_three_dumps_are_kept_before_the_state_dump_is_asked_for():
    cluster = Scheduler(STUCK)
    found = yunikorn.Deadlock(cluster, QUEUE_LOCK).strands("trainer")
    assert found
    assert "goroutine 2 at RWMutex.Lock < Queue.SetMaxResource" in found.text
    assert "says healthy; the log has 1 ERROR line; the state dump hangs, in goroutine 3" in found.text
    assert cluster.asked == ["goroutine"] * 3 + ["healthcheck", "fullstatedump", "goroutine"]
    assert [cluster.attached[f"goroutines-{number}.txt"] for number in (1, 2, 3)] == [STUCK] * 3


def test_a_passing_wait_is_no_symptom_and_draws_no_state_dump():
    cluster = Scheduler(STUCK, STUCK, dump(WRITER))
    assert not yunikorn.Deadlock(cluster, QUEUE_LOCK).strands("trainer")
    assert set(cluster.asked) == {"goroutine"}
    assert not cluster.attached


def test_a_bound_pod_is_no_symptom():
    assert not yunikorn.Deadlock(Scheduler(STUCK, node="a100-0"), QUEUE_LOCK).strands("trainer")


def test_a_frozen_scheduler_is_neither_deadlocked_nor_well():
    with pytest.raises(ApiError):
        yunikorn.Deadlock(Scheduler(ApiError(0, "timed out")), QUEUE_LOCK).strands("trainer")


@pytest.mark.parametrize("cluster", [Scheduler(STUCK, state_dump_hangs=False), Scheduler(dump(READER, WRITER))])
def test_a_state_dump_that_answers_or_is_only_slow_gives_no_verdict(cluster):
    with pytest.raises(GpureproError, match="waits for no lock"):
        yunikorn.Deadlock(cluster, QUEUE_LOCK).strands("trainer")


def test_a_proof_holds_only_while_fresh_dumps_agree():
    cluster = Scheduler(STUCK)
    watched = yunikorn.Deadlock(cluster, QUEUE_LOCK)
    assert watched.strands("trainer")
    assert watched.strands("trainer")
    assert cluster.asked.count("fullstatedump") == 1
    cluster.dumps = [dump(WRITER)]
    assert not watched.strands("trainer")


def test_a_new_scheduler_needs_a_proof_of_its_own():
    cluster = Scheduler(STUCK)
    watched = yunikorn.Deadlock(cluster, QUEUE_LOCK)
    assert watched.strands("trainer")
    cluster.uid, cluster.dumps = "second", [dump(READER, WRITER, STATE_DUMPER, first_id=40)]
    assert "goroutine 40 at" in watched.strands("trainer").text
