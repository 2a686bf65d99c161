"""Addresses and paths inside the sandbox."""

API_ADDRESS = "10.96.0.1"
API_PORT = 443
ETCD_PORT = 2379
NODE_ADDRESS = "10.244.0.1"
NODE_NAME = "control-plane"
ARTIFACTS = "/artifacts"
CRI_SOCKET = "/run/cri.sock"
TOKEN_VARIABLE = "GPUREPRO_CONTROL_TOKEN"
