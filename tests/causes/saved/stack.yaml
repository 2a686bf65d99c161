schema: 1
kubernetes:
  version: 1.37.3
  featureGates: {GenericWorkload: true}
  runtimeConfig: {scheduling.k8s.io/v1beta1: "true"}
addons:
  kueue:
    version: 0.19.1
    config:
      integrations: {frameworks: [batch/job, pod, deployment]}
      managedJobsNamespaceSelector:
        matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kueue-system, unmanaged]}]
  lws: 0.10.0
  argocd: 3.2.6
nodes:
  - {name: dra, gpus: 2, dra: true, labels: {pool: devices}}
