"""The entry point of environments that were installed before it moved."""

pytest_plugins = ["gpurepro.pytest_plugin"]
