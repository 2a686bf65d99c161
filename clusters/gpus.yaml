# What a node pool's `gpu:` stands for: a typical machine, the labels that GPU feature discovery gives it, and
# the attributes that the DRA driver gives its GPUs.
A100:
  gpus: 8
  resources: {cpu: "96", memory: 1152Gi}
  attributes: {productName: NVIDIA A100-SXM4-80GB, brand: Nvidia, architecture: Ampere}
  labels:
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB
    nvidia.com/gpu.family: ampere
    nvidia.com/gpu.memory: "81920"
    nvidia.com/gpu.compute.major: "8"
    nvidia.com/gpu.compute.minor: "0"
    nvidia.com/mig.capable: "true"
H100:
  gpus: 8
  resources: {cpu: "192", memory: 2Ti}
  attributes: {productName: NVIDIA H100 80GB HBM3, brand: Nvidia, architecture: Hopper}
  labels:
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
    nvidia.com/gpu.family: hopper
    nvidia.com/gpu.memory: "81559"
    nvidia.com/gpu.compute.major: "9"
    nvidia.com/gpu.compute.minor: "0"
    nvidia.com/mig.capable: "true"
L4:
  gpus: 1
  resources: {cpu: "16", memory: 64Gi}
  attributes: {productName: NVIDIA L4, brand: Nvidia, architecture: Ada Lovelace}
  labels:
    nvidia.com/gpu.product: NVIDIA-L4
    nvidia.com/gpu.family: ada-lovelace
    nvidia.com/gpu.memory: "23034"
    nvidia.com/gpu.compute.major: "8"
    nvidia.com/gpu.compute.minor: "9"
    nvidia.com/mig.capable: "false"
T4:
  gpus: 1
  resources: {cpu: "8", memory: 32Gi}
  attributes: {productName: Tesla T4, brand: Nvidia, architecture: Turing}
  labels:
    nvidia.com/gpu.product: Tesla-T4
    nvidia.com/gpu.family: turing
    nvidia.com/gpu.memory: "15360"
    nvidia.com/gpu.compute.major: "7"
    nvidia.com/gpu.compute.minor: "5"
    nvidia.com/mig.capable: "false"
