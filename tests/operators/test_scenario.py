"""A user's own scenario may need an operator, and gets what that one requires too."""

import pytest

from commands import gpurepro, rows_in

pytestmark = pytest.mark.long

SCENARIO = '''
from gpurepro.addons import trainer
from gpurepro.scenario import NodePool, Page, Scenario, pending, remedy, running

RUNTIME = trainer.training_runtime("train")


class TooManyGpus(Scenario):
    """A TrainJob asks for more GPUs a node than any node has."""

    id = "ours/too-many-gpus"
    source = Page("Our runbook")
    needs = (trainer,)
    nodes = (NodePool(name="h100", gpu="H100"),)

    def arrange(self):
        self.cluster.create(RUNTIME)

    def trigger(self):
        self.cluster.create(trainer.train_job("train", runtime=RUNTIME, gpus=9))

    def symptom(self):
        """The pod is Pending."""
        return pending(self.cluster, "train", "Insufficient nvidia.com/gpu")

    def healthy(self):
        return running(self.cluster, "train")

    @remedy("Ask for eight")
    def fewer(self):
        self.cluster.resubmit(trainer.train_job("train", runtime=RUNTIME, gpus=8))
'''


def test_a_scenario_runs_a_train_job(tmp_path):
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios" / "too_many_gpus.py").write_text(SCENARIO)
    versions = ["--set", "trainer=2.2.1", "--set", "jobset=0.12.0"]
    done = gpurepro("run", "ours", "--scenarios", "scenarios", *versions, "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    row = rows_in(tmp_path / "out")["ours/too-many-gpus"]
    assert (row["outcome"], row["versions"]["jobset"]) == ("reproduced", "0.12.0")
