import pytest

from diagnosing import diagnosis_of
from gpurepro.causes.fragments import merged
from gpurepro.causes.records import Explanation, Subject
from gpurepro.causes.words import Cause, Confidence


def one(text):
    """`namespace/name cause confidence`, with `-` for no workload."""
    name, cause, confidence = text.split()
    subject = Subject() if name == "-" else Subject("Job", *name.split("/"))
    return Explanation(subject, Cause(cause), Confidence[confidence.upper()], "")


@pytest.mark.parametrize(
    ("shown", "told", "expected"),
    [
        ("a/x volume certain", "a/x no-capacity likely", ["a/x volume certain"]),
        ("a/x volume certain", "/x no-capacity likely", ["a/x volume certain"]),
        ("a/x volume certain", "b/x limit-range likely", ["a/x volume certain", "b/x limit-range likely"]),
        ("a/x volume certain", "- no-capacity likely", ["a/x volume certain"]),
        ("a/x volume certain", "- finalizer possible", ["a/x volume certain"]),
        ("a/x volume certain", "- api-not-served likely", ["a/x volume certain", "- api-not-served likely"]),
        ("a/x no-capacity likely", "- fragmentation possible", ["a/x fragmentation possible"]),
        ("a/x no-capacity certain", "- fragmentation possible", ["a/x no-capacity certain"]),
        ("a/x controller-down possible", "- queue-missing likely", ["a/x queue-missing likely"]),
    ],
)
def test_objects_decide_unless_they_leave_it_open(shown, told, expected):
    assert merged([one(shown)], [one(told)]) == list(map(one, expected))


def test_the_table_beside_a_pod_s_own_message_narrows_its_cause(tmp_path):
    (tmp_path / "ticket").write_text("""\
NAME                     READY   STATUS    RESTARTS   AGE
serve-5f7c8d9b64-k7p2w   1/1     Running   0          2d
serve-84d6b7c9f5-tz9hx   0/1     Pending   0          1h

Name:           serve-84d6b7c9f5-tz9hx
Namespace:      ml
Node:           <none>
Status:         Pending
Conditions:
  Type           Status
  PodScheduled   False
Events:
  Warning  FailedScheduling  4m  default-scheduler  0/1 nodes are available: 1 Insufficient nvidia.com/gpu.
""")
    causes = diagnosis_of(tmp_path / "ticket").causes
    assert [(each.cause, each.subject.kind, each.subject.name) for each in causes] == [
        ("rollout-blocked", "Deployment", "serve")
    ]
