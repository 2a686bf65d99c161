kubernetes: 1.34.3
addons: {kueue: 0.19.1, lws: 0.10.0, jobset: 0.13.0}
nodes:
  - {name: h100, count: 4, gpu: H100, taints: []}
manifests: [platform.yaml]
