"""The API server's refusals, as kubectl, Helm and controllers pass them on."""

from dataclasses import replace

from gpurepro.causes.fragments import advice
from gpurepro.causes.fragments.grammar import AMOUNT, KEY, NAME, Message, Q
from gpurepro.causes.fragments.readings import Weight

_NAMED = rf"{Q}(?P<name>{NAME}){Q}"
_AMOUNTS = rf"{KEY}={AMOUNT}(?:, ?{KEY}={AMOUNT}){{0,20}}"
_FIELD = r"(?<![\w.])[a-z][\w.]{0,200}(?:\[[\w./-]{1,100}\][\w.]{0,200}){0,6}"
_FAULT = r"Invalid value|Required value|Forbidden|Unsupported value|Duplicate value|Too long|Too many|Not found"
_KIND = r"\b[A-Z]\w{1,62}"
_IMMUTABLE = replace(advice.REJECTED, fix="Leave that field as it was, or delete the object and create it again.")
_CERTIFICATE = replace(
    advice.WEBHOOK, fix="Renew the webhook's certificate, or set its caBundle to the right authority."
)
_PERMISSION = replace(
    advice.REJECTED,
    fix="Grant that verb to the account that writes the object.",
    unsettled="which role should grant it",
    ask="kubectl get clusterrolebindings,rolebindings -A -o wide",
)
_WEBHOOK = rf"failed calling (?:admission )?webhook {Q}(?P<name>[\w.-]{{0,252}}\w){Q}"


def _missing(phrase: str, pattern: str, kind: str) -> Message:
    return Message(phrase, pattern, advice.REFERENCE, f"It names the {kind} {{name}}, which does not exist.", kind)


# Of two that match with one cause, the earlier is told.
GRAMMARS = (
    Message(
        "failed calling",
        rf"{_WEBHOOK}.{{0,500}}?\b(?:x509|tls):",
        _CERTIFICATE,
        "The API server does not trust the certificate of the webhook {name}.",
    ),
    Message("failed calling", _WEBHOOK, advice.WEBHOOK, "The API server gets no answer from the webhook {name}."),
    Message(
        "conversion webhook for",
        rf"conversion webhook for \S{{1,300}} Kind=(?P<kind>{_KIND}) failed",
        advice.WEBHOOK,
        "The conversion webhook for {kind} does not answer.",
    ),
    Message(
        "no endpoints available for service",
        rf"no endpoints available for service {Q}(?P<name>[a-z0-9-]{{0,60}}(?:webhook|admission)[a-z0-9-]{{0,60}})",
        advice.WEBHOOK,
        "The webhook's Service {name} has no pod behind it.",
        "Service",
    ),
    Message(
        "TLS handshake error",
        r"TLS handshake error from \S{1,60} remote error: tls: (?:bad certificate|unknown certificate|expired)",
        _CERTIFICATE,
        "A client does not trust this server's certificate.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "no matches for kind",
        rf"no matches for kind {Q}(?P<kind>{_KIND}){Q} in (?:version|group)s? \[?{Q}(?P<version>{KEY})",
        advice.NOT_SERVED,
        "The cluster does not serve {kind} in {version}.",
    ),
    Message(
        "have a resource type",
        rf"the server doesn'?t have a resource type {Q}(?P<name>{KEY})",
        advice.NOT_SERVED,
        "The cluster does not serve {name}.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "could not find the requested resource",
        rf"the server could not find the requested resource \((?:get|post|put|patch) (?P<name>[a-z]{{1,63}}\.{NAME})",
        advice.NOT_SERVED,
        "The cluster does not serve {name} in the version that was asked for.",
    ),
    Message(
        "could not find the requested resource",
        r"(?:[fF]ailed to list \*?\S{1,120}|error when creating \S{1,300}): the server could not find the requested",
        advice.NOT_SERVED,
        "The cluster does not serve a kind in the version that was asked for.",
    ),
    Message(
        "unable to retrieve the complete list of server APIs",
        rf"unable to retrieve the complete list of server APIs: (?P<version>{KEY}): (?:no matches|the server)",
        advice.NOT_SERVED,
        "The cluster does not serve {version}.",
    ),
    Message(
        "version",
        r"request to convert CR from an invalid group/version|no kind \"\w{1,63}\" is registered for version",
        advice.NOT_SERVED,
        "It is written or stored in a version that is not served.",
    ),
    Message(
        "404 page not found",
        r"ApiException\W{1,3}404\).{0,1000}?404 page not found",
        advice.NOT_SERVED,
        "The cluster does not serve the kind or version that the client asks for.",
    ),
    _missing("no PriorityClass", rf"no PriorityClass with name {_NAMED} was found", "PriorityClass"),
    _missing("not found", rf"PriorityClass\.scheduling\.k8s\.io {_NAMED} not found", "PriorityClass"),
    _missing("RuntimeClass", rf"RuntimeClass(?:\.node\.k8s\.io)? \"(?P<name>{NAME})\" not found", "RuntimeClass"),
    _missing("serviceaccount", rf"\bserviceaccount \"(?P<name>{NAME})\" not found", "ServiceAccount"),
    _missing("namespaces", rf"error when creating \S{{1,300}} namespaces {_NAMED} not found", "Namespace"),
    Message(
        "exceeded quota",
        rf"exceeded quota: (?P<name>{NAME}), requested: (?P<asked>{_AMOUNTS}), used: (?P<used>{_AMOUNTS}),"
        rf" limited: (?P<limit>{_AMOUNTS})",
        advice.QUOTA,
        "It asks for {asked}, and the ResourceQuota {name} has {used} in use of {limit}.",
        "ResourceQuota",
    ),
    Message(
        "exceeded quota",
        rf"(?:forbidden: exceeded quota|exceeded quota(?=: {NAME}, requested))(?:: (?P<name>{NAME}))?",
        advice.QUOTA,
        "It would exceed the ResourceQuota {name}.",
        "ResourceQuota",
    ),
    Message(
        "failed quota",
        rf"failed quota: (?P<name>{NAME}): must specify (?P<resource>{KEY})",
        replace(advice.QUOTA, fix="Give each container that request or limit, or add a LimitRange with a default."),
        "The ResourceQuota {name} needs each container to state {resource}.",
        "ResourceQuota",
    ),
    Message(
        "insufficient quota to",
        r"insufficient quota to (?:match these scopes|consume):",
        replace(advice.QUOTA, fix="Create a ResourceQuota for that scope in the namespace, or use another class."),
        "No ResourceQuota in its namespace covers its priority class or resource.",
    ),
    Message(
        " usage per ",
        rf"(?P<bound>m(?:ax|in)imum {KEY} usage per (?:Container|Pod|PersistentVolumeClaim) is {AMOUNT})"
        rf"(?P<asked>, but (?:limit|request) is {AMOUNT})?",
        advice.LIMITS,
        "A LimitRange refuses it: the {bound}{asked}.",
    ),
    Message(
        "limit to request ratio",
        rf"(?<![\w./-])(?P<resource>{KEY}) max limit to request ratio per (?:Container|Pod) is (?P<ratio>{AMOUNT})",
        advice.LIMITS,
        "A LimitRange allows a limit of {resource} at most {ratio} times the request.",
    ),
    Message(
        "disruption budget",
        r"[cC]annot evict pod as it would violate the pod'?s disruption budget|not enough pod disruption budget to move"
        rf"|The disruption budget (?P<name>{NAME}) needs \d{{1,9}} healthy pods",
        advice.BUDGET,
        "The PodDisruptionBudget {name} refuses its eviction.",
        "PodDisruptionBudget",
    ),
    Message(
        "more than one PodDisruptionBudget",
        r"This pod has more than one PodDisruptionBudget",
        replace(advice.BUDGET, fix="Leave one budget that selects the pod."),
        "Two PodDisruptionBudgets select its pod, so it cannot be evicted.",
    ),
    Message(
        "object is being deleted",
        r"object is being deleted: \S{1,320} \S{1,255} already exists",
        advice.FINALIZER,
        "The deletion of an earlier object of its name has not ended.",
    ),
    Message(
        "definition is terminating",
        r"not allowed while custom resource definition is terminating",
        advice.FINALIZER,
        "Its kind's CRD is being deleted, and waits for the finalizers of its objects.",
    ),
    Message(
        "must be no more than",
        rf"(?P<field>{_FIELD}): Invalid value: \S{{1,400}} must be no more than (?P<most>\d{{1,6}}) (?:char|bytes)",
        replace(
            advice.REJECTED, fix="Shorten the workload's name, from which its children's names and labels are made."
        ),
        "The API server refuses it: a value in {field} is longer than {most} characters.",
    ),
    Message(
        "immutable",
        rf"(?P<field>{_FIELD}): (?:Invalid value|Forbidden): .{{0,8000}}?\bis immutable",
        _IMMUTABLE,
        "The API server refuses it: {field} cannot be changed.",
    ),
    Message(
        "Forbidden: ",
        r"Forbidden: (?:updates to statefulset spec for fields other than|pod updates may not change fields)",
        _IMMUTABLE,
        "The API server refuses it: a field that was changed cannot be.",
    ),
    Message(
        "must be less than or equal to",
        rf"requests: Invalid value: \S{{1,40}} must be less than or equal to (?P<short>{KEY}) limit",
        replace(
            advice.REJECTED, unsettled="whether the limit is its own, or a LimitRange's default", ask=advice.LIMITS.ask
        ),
        "The API server refuses it: its request of {short} is above its limit.",
    ),
    Message(
        "denied the request",
        rf"admission webhook {Q}(?P<name>[\w.-]{{0,252}}\w){Q} denied the request",
        advice.REJECTED,
        "The webhook {name} refuses it.",
    ),
    Message(
        "denied request",
        rf"ValidatingAdmissionPolicy {_NAMED}(?: with binding \S{{1,255}})? denied request",
        advice.REJECTED,
        "The ValidatingAdmissionPolicy {name} refuses it.",
        "ValidatingAdmissionPolicy",
    ),
    Message(
        "is invalid",
        rf"is invalid: \[?(?:\* )?(?P<field>{_FIELD}|<nil>|\[\]): (?P<fault>{_FAULT})",
        advice.REJECTED,
        "The API server refuses it: {field}: {fault}.",
    ),
    Message(
        "is invalid",
        rf"{_KIND}(?:\.{NAME})? \"[^\" ]{{0,320}}\" is invalid:",
        advice.REJECTED,
        "The API server refuses it as invalid.",
    ),
    Message(
        "violates PodSecurity",
        rf"violates PodSecurity {Q}(?P<level>baseline|restricted):",
        advice.REJECTED,
        "Its pods break the namespace's {level} Pod Security Standard.",
    ),
    Message(
        "unable to",
        r"unable to validate against any (?:security context constraint|pod security policy)"
        r"|PodSecurityPolicy: unable to admit pod",
        advice.REJECTED,
        "No security policy allows its pods.",
    ),
    Message(
        "unknown field",
        rf"(?:strict decoding error:|ValidationError\(\S{{1,300}}\):) unknown field {Q}(?P<field>{_FIELD})",
        advice.REJECTED,
        "The API server does not know its field {field}.",
    ),
    Message(
        "cannot be handled as",
        rf"{_KIND} in version {Q}\w{{1,20}}{Q} cannot be handled as a",
        advice.REJECTED,
        "The API server cannot decode it.",
    ),
    Message(
        "is forbidden",
        rf"is forbidden: User \S{{1,320}} cannot (?P<verb>create|update|patch|delete) resource {Q}(?P<name>{KEY})",
        _PERMISSION,
        "The account that acts for it may not {verb} {name}.",
    ),
    Message(
        "is forbidden",
        r"is forbidden: (?:cannot set blockOwnerDeletion|unable to create new content in namespace"
        r"|pod node label selector|the integer value of priority|pod rejected: Pod)",
        advice.REJECTED,
        "One of the API server's admission plugins refuses it.",
    ),
    Message(
        "server",
        r"the server rejected our request (?:due to an error in our request|for an unknown reason) \((?:post|put|patch)"
        r"|Error from server(?: \((?:BadRequest|Invalid|Forbidden)\))?: error when (?:creating|applying patch)",
        advice.REJECTED,
        "The API server refuses it.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "is forbidden",
        r"(?:\b[a-z]{3,63}s(?:\.[a-z0-9.-]{1,100})? \"[\w.-]{0,253}\"|\b[a-z]{3,63}s\.[a-z0-9.-]{1,100}) is forbidden"
        r"(?!: User \S{1,320} cannot (?:get|list|watch) )",
        advice.REJECTED,
        "The API server forbids it.",
        weight=Weight.SYMPTOM,
    ),
    Message(
        "Apply failed with",
        r"Apply failed with \d{1,6} conflicts?: conflicts? with",
        replace(advice.REJECTED, fix="Leave the field to its other manager, or apply with --force-conflicts."),
        "The API server refuses it, since another manager owns a field that it sets.",
    ),
    Message(
        "too large",
        r"etcdserver: request is too large|Request entity too large: limit is",
        advice.REJECTED,
        "It is too large for the API server to store.",
    ),
)
