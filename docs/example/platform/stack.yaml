kubernetes: 1.34.3
addons:
  kueue: 0.19.1
  lws: 0.10.0
nodes:
  - {name: h100, count: 3, gpu: H100}
manifests: [queues.yaml, workloads.yaml]
