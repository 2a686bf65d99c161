apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: ml
  labels:
    kueue.x-k8s.io/queue-name: team
spec:
  template:
    metadata: {}
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: registry.example/train:3
        resources:
          limits:
            nvidia.com/gpu: 8
---
apiVersion: batch/v1
kind: Job
metadata:
  name: tune
  namespace: ml
  labels:
    kueue.x-k8s.io/queue-name: team
  annotations:
    gpurepro.io/stands-in-for: PyTorchJob tune
    gpurepro.io/captured-state: waiting
spec:
  parallelism: 2
  completions: 2
  template:
    metadata: {}
    spec:
      containers:
      - name: pytorch
        image: registry.example/tune:1
        resources:
          limits:
            nvidia.com/gpu: 4
      restartPolicy: Never
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: serve
  namespace: ml
  annotations:
    gpurepro.io/captured-state: waiting
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      metadata: {}
      spec:
        containers:
        - name: main
          image: registry.example/serve:1
