"""What the kubelet, the container runtime, volume controllers and device plugins say of a pod that has a node."""

from dataclasses import replace

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.grammar import KEY, NAME, Message, Q
from gpurepro.causes.fragments.readings import Weight

# With no user or password before the registry.
_IMAGE = r"\"(?P<image>[a-z0-9][\w.-]{0,200}(?::\d{1,5})?(?:/[\w.-]{1,200}){0,8}(?::\w[\w.-]{0,127})?)(?:\"|@sha256)"
_RUNTIME = replace(
    advice.CONTAINER,
    fix="Mend the container's command, or the node's runtime, driver or network plugin, as the error says.",
    unsettled="whether other pods start on that node",
    ask="kubectl get pods,events {scope} -o yaml",
)
_NUMA = replace(advice.ADMISSION, fix="Ask for what one NUMA node or whole cores can give, or relax the node's policy.")

GRAMMARS = (
    Message(
        "healthy devices",
        rf"(?:no healthy devices present|cannot allocate unhealthy devices)(?:.{{0,40}} devices (?P<resource>{KEY}))?",
        advice.ADMISSION,
        "The kubelet refused it, having no healthy device {resource} at the time.",
    ),
    Message(
        "requested number of devices unavailable",
        rf"requested number of devices unavailable for (?P<resource>{KEY})",
        advice.ADMISSION,
        "The kubelet refused it, having too few {resource} free.",
    ),
    Message(
        "failed due to",
        r"(?:Allocate|Update plugin resources) failed due to",
        advice.ADMISSION,
        "The kubelet could not allocate its devices, CPUs or memory, and refused it.",
    ),
    Message(
        "Topology locality",
        r"Resources cannot be allocated with Topology locality",
        _NUMA,
        "The kubelet refused it, since no NUMA node has all that it asks for.",
    ),
    Message(
        "SMT Alignment Error",
        r"SMT Alignment Error: ",
        _NUMA,
        "The kubelet refused it, since it cannot have its CPUs as whole cores.",
    ),
    Message(
        "have enough resource",
        rf"Node didn'?t have enough resource: (?P<resource>{KEY}), requested: (?P<asked>\d{{1,20}}),"
        r" used: (?P<used>\d{1,20}), capacity: (?P<all>\d{1,20})",
        advice.ADMISSION,
        "The kubelet refused it: it asks for {asked} {resource}, and {used} of {all} are in use.",
    ),
    Message(
        "Predicate ",
        r"Predicate (?:NodeAffinity|MatchNodeSelector) failed",
        advice.SELECTOR,
        "The kubelet refused it, since the node lacked the labels that it selects.",
    ),
    Message(
        "prepare",
        r"[fF]ailed to prepare dynamic resources|NodePrepareResources? failed",
        replace(advice.CLAIM, fix="Mend the DRA driver on that node, as its error says."),
        "The DRA driver on its node cannot prepare the devices that it claimed.",
    ),
    Message(
        "secret",
        rf"(?<![\w.])(?<!\(NotFound\): )secrets? \"(?P<name>{NAME})\" not found",
        advice.REFERENCE,
        "It names the Secret {name}, which does not exist.",
        "Secret",
    ),
    Message(
        "configmap",
        rf"(?<![\w.])(?<!\(NotFound\): )configmaps? \"(?P<name>{NAME})\" not found",
        advice.REFERENCE,
        "It names the ConfigMap {name}, which does not exist.",
        "ConfigMap",
    ),
    Message(
        " key",
        rf"couldn'?t find key \S{{1,253}} in (?:Secret|ConfigMap) {NAME}/"
        r"|references non-existent (?:config|secret) key",
        advice.REFERENCE,
        "It names a key that its Secret or ConfigMap lacks.",
    ),
    Message(
        "network-attachment-definition",
        rf"cannot find a network-attachment-definition \((?P<name>{NAME})\)",
        replace(advice.REFERENCE, ask="kubectl get network-attachment-definitions -A"),
        "It names the NetworkAttachmentDefinition {name}, which does not exist.",
        "NetworkAttachmentDefinition",
    ),
    Message(
        "runtime ",
        rf"no runtime for {Q}(?P<name>{NAME}){Q} is configured|failed to find runtime handler {NAME} from runtime list",
        replace(
            advice.REFERENCE,
            fix="Configure that runtime on the node, or name another RuntimeClass.",
            unsettled="which nodes have the runtime",
            ask="kubectl get runtimeclasses,nodes,pods -A -o yaml",
        ),
        "Its node's container runtime has no handler {name}.",
    ),
    Message(
        "Volume.",
        rf"(?:Mount|Attach|Map)Volume\.\w{{1,20}} failed for volume {Q}(?P<name>{NAME})",
        advice.VOLUME,
        "Its volume {name} cannot be attached or mounted.",
    ),
    Message(
        "Multi-Attach error",
        r"Multi-Attach error for volume",
        advice.VOLUME,
        "Its volume is still attached to another node.",
    ),
    Message(
        "volumes",
        r"Unable to (?:attach or )?mount volumes(?::| for pod)",
        advice.VOLUME,
        "Its volumes were not mounted in time.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "storage",
        rf"storageclass\.storage\.k8s\.io {Q}(?P<name>{NAME}){Q} not found",
        advice.VOLUME,
        "Its claim names the StorageClass {name}, which does not exist.",
        "StorageClass",
    ),
    Message(
        "volume",
        r"failed to provision volume with StorageClass|no persistent volumes available for this claim and no storage",
        advice.VOLUME,
        "No volume can be provisioned for its claim.",
    ),
    Message(
        "for a volume to be created",
        r"[wW]aiting for a volume to be created,? either by",
        advice.VOLUME,
        "Its claim waits for a provisioner.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        " image ",
        rf"(?:Failed to (?:pull|inspect) image|Back-off pulling image|failed to pull and unpack image) (?:{_IMAGE}|\")",
        advice.IMAGE,
        "The kubelet cannot pull its image {image}.",
    ),
    Message(
        "image ",
        r"is not present with pull policy of Never|Failed to apply default image tag",
        advice.IMAGE,
        "Its image is not on the node, and cannot be pulled as it is named.",
    ),
    Message(
        "Image",
        r"(?:Error|[rR]eason): (?P<reason>ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull)\b",
        advice.IMAGE,
        "The kubelet cannot pull its image: {reason}.",
    ),
    Message(
        "Pulling: ",
        rf"^Pulling: [pP]ulling image (?:{_IMAGE}|\")",
        replace(
            advice.IMAGE, fix="Wait for the pull, and pull large images ahead.", unsettled="whether the pull moves"
        ),
        "The kubelet is still pulling its image {image}.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "OOMKilled",
        r"[rR]eason: OOMKilled\b",
        advice.CONTAINER,
        "Its container was killed for using more memory than its limit.",
    ),
    Message(
        "probe, will be restarted",
        rf"Container (?P<name>{NAME}) failed (?P<probe>startup|liveness) probe, will be restarted",
        advice.CONTAINER,
        "The kubelet kills its container {name}, which fails its {probe} probe.",
    ),
    Message(
        "failed",
        r"failed to create (?:containerd|shim) task|OCI runtime (?:create|start) failed|container create failed:",
        _RUNTIME,
        "The runtime cannot start its container.",
    ),
    Message(
        "restarting failed container",
        r"[bB]ack-off (?:\w{2,8} )?restarting failed container",
        advice.CONTAINER,
        "Its container keeps exiting.",
    ),
    Message(
        "Error",
        r"Terminated Reason: Error (?:Message: .{0,2000}?)?Exit Code: [1-9]"
        r"|exitCode: [1-9]\d{0,2} (?:finishedAt: \S{1,40} )?reason: Error",
        advice.CONTAINER,
        "Its container exited with an error.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "probe failed",
        r"(?P<probe>Readiness|Liveness|Startup) probe failed:",
        advice.CONTAINER,
        "Its container fails a probe: {probe}.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "pod sandbox",
        r"Failed (?:to )?create pod sandbox:",
        _RUNTIME,
        "The runtime cannot create its pod's sandbox.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "The node ",
        rf"The node (?:was low on resource|had condition): \[?(?P<what>{KEY})",
        advice.EVICTED,
        "The kubelet evicted it, for the node's sake: {what}.",
    ),
    Message(
        "exceed",
        r"Pod ephemeral local storage usage exceeds|Usage of EmptyDir volume \S{1,70} exceeds the limit"
        r"|exceeded its local ephemeral storage limit",
        replace(advice.EVICTED, fix="Raise its limit of ephemeral storage, or write to a volume."),
        "The kubelet evicted it for using more local storage than its limit.",
    ),
    Message(
        "ode ",
        r"NodeNotReady: Node is not ready|which was running pod \S{1,253} is unresponsive"
        r"|in response to imminent node shutdown|PodGC: node no longer exists|deleting due to NoExecute taint",
        advice.NODE,
        "Its node stopped answering, was shut down or is gone.",
    ),
    Message(
        "Kubelet stopped posting",
        r"Kubelet stopped posting node status",
        advice.NODE,
        "A node's kubelet has stopped answering.",
        weight=Weight.SYMPTOM,
    ),
    # NVIDIA's device plugin, which then registers nothing.
    Message(
        "No devices found",
        r"No devices found\. Waiting indefinitely",
        advice.NOT_ADVERTISED,
        "The device plugin finds no GPU, so its node offers none.",
    ),
    Message(
        "If this is a GPU node",
        r"If this is a GPU node, did you (?:configure the NVIDIA Container Toolkit|set the docker default runtime)",
        advice.NOT_ADVERTISED,
        "The device plugin cannot load the driver's library, so its node offers no GPU.",
    ),
    Message(
        "NVML",
        r"could not load NVML library|Detected non-NVML platform",
        advice.NOT_ADVERTISED,
        "The device plugin cannot load the driver's library, so its node offers no GPU.",
    ),
)
