apiVersion: batch/v1
kind: Job
metadata:
  name: bert
  namespace: ml
  labels:
    kueue.x-k8s.io/queue-name: team
  annotations:
    gpurepro.io/stands-in-for: PyTorchJob bert
spec:
  parallelism: 1
  completions: 1
  template:
    metadata: {}
    spec:
      containers:
      - name: main
        image: registry.example/trainer:1
        resources:
          limits:
            nvidia.com/gpu: '1'
      restartPolicy: Never
