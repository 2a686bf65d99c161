# Captured by gpurepro. README.txt says what was dropped, and where a replay differs.
schema: 1
kubernetes:
  version: v1.34.3-eks-113cf36  # a guess: the dump only hints at it, or disagrees with itself
addons:
  lws:
    version: 0.10.0  # a guess: the dump does not say; this is the default
  kueue:
    version: v0.19.1
    configFile: kueue-config.yaml
nodes:
- name: h100
  count: 1
  gpu: H100
  gpus: 8
  resources:
    cpu: '96'
    memory: 1800Gi
    pods: '110'
  labels:
    pool: train
  taints:
  - key: nvidia.com/gpu
    value: present
    effect: NoSchedule
- name: cpu
  count: 1
  resources:
    cpu: '8'
    memory: 32Gi
    pods: '110'
  taints:
  - key: gpurepro.io/cordoned
    effect: NoSchedule
manifests:
- queues.yaml
- workloads.yaml
