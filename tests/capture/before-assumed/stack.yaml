# Captured by gpurepro. README.txt says what was dropped, and where a replay differs.
schema: 1
kubernetes:
  version: 1.34.3  # a guess: the dump does not say; this is the default
addons:
  kueue:
    version: '0.17'  # a guess: the dump only hints at it, or disagrees with itself
manifests:
- workloads.yaml
