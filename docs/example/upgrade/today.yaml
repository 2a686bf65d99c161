kubernetes: 1.33.4
addons: {kueue: 0.17.0, lws: 0.7.0}
nodes:
  - {name: h100, count: 3, gpu: H100}
manifests: platform.yaml
