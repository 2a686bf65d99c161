"""Workloads that wait for one thing are told once."""

from types import SimpleNamespace

from gpurepro.diagnose.cause_forms import Group


class Counted(list):
    passes = 0

    def __iter__(self):
        self.passes += 1
        return super().__iter__()


def passes_over(size):
    members = Counted(SimpleNamespace(subject=f"Job work-{n}", facts=(), proved=None) for n in range(size))
    assert Group(members).lines[0].label == "they are"
    return members.passes


def test_a_larger_group_is_gone_through_no_more_often():
    assert passes_over(50) == passes_over(5)
