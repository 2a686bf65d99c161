"""Takes two listening sockets by descriptor: control, and the relay to the API server."""

import os
import socket
import sys
import threading

from gpurepro.backends.supervisor.layout import TOKEN_VARIABLE
from gpurepro.backends.supervisor.operations import Operations
from gpurepro.backends.supervisor.scheduling import run_as_batch
from gpurepro.backends.supervisor.sockets import serve_control, serve_relay


def main() -> None:
    run_as_batch()
    control, relay = (socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[1:])
    operations = Operations()
    serve_control(control, os.environ.pop(TOKEN_VARIABLE), operations)
    serve_relay(relay)
    # The pipe closes however the owner ends, `kill -9` included, and PID 1's exit ends the whole namespace.
    sys.stdin.buffer.read()
    if operations.detached:
        threading.Event().wait()
    operations.shut_down()


if __name__ == "__main__":
    main()
