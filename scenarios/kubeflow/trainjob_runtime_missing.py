from gpurepro.addons import jobset, trainer
from gpurepro.scenario import Observation, Page, Scenario, rejected, remedy, running
from gpurepro.signs import error_text

RUNTIME = trainer.training_runtime("training")
TRAINING = trainer.train_job("training", runtime=RUNTIME, gpus=1)
REFUSAL = "must be created before the TrainJob is created"


class TrainjobRuntimeMissing(Scenario):
    """A TrainJob is refused when it is applied before the runtime that it names.

    Trainer's webhook builds the job's pods from the runtime to check them, so the order of a folder's files matters.
    """

    id = "kubeflow/trainjob-runtime-missing"
    needs = (jobset, trainer)
    source = Page(
        "Kubeflow Trainer: Runtime guide", "https://www.kubeflow.org/docs/components/trainer/operator-guides/runtime/"
    )
    signs = (error_text(rf"[tT]rainingRuntime {REFUSAL}", logged=REFUSAL),)
    pins = {"jobset": "0.12.0", "trainer": "2.2.1"}
    confirm = ("kubectl get trainingruntimes,clustertrainingruntimes -A",)

    def arrange(self) -> None:
        self.cluster.create(RUNTIME)
        self.expect(lambda: ~self.symptom(), "Trainer to know the runtime")

    def trigger(self) -> None:
        self.cluster.delete(RUNTIME)

    def symptom(self) -> Observation:
        """The webhook says `specified trainingRuntime must be created before the TrainJob is created`."""
        return rejected(self.cluster, TRAINING, REFUSAL)

    def healthy(self) -> Observation:
        return running(self.cluster, "training")

    @remedy("Create the runtime first")
    def create_the_runtime(self) -> None:
        self.arrange()
        self.cluster.create(TRAINING)
