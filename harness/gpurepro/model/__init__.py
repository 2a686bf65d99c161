"""What Kubernetes and each component are made of: kinds, workloads and who owns whom. No I/O."""
