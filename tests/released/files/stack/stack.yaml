schema: 1
kubernetes:
  version: v1.33.4-eks-113cf36
  featureGates: {JobManagedBy: true}
  runtimeConfig: {api/beta: "true"}
addons:
  kueue:
    version: 0.17.0
    configFile: ../capture/kueue-config.yaml
    config: {waitForPodsReady: {timeout: 10m}, integrations: null}
    quickStart: true
  lws:
    version: 0.7.0
    namespace: serving
    helm: {values: {replicaCount: 2}}
  yunikorn: 1.5
nodes:
  - {name: h100, count: 4, gpu: H100, gpus: 8, resources: {memory: 2Ti}, labels: {pool: train}, taints: []}
  - {name: cpu, taints: [{key: team, value: ml, effect: NoSchedule}]}
manifests: [../capture/queues.yaml, workloads/]
