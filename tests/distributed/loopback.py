"""Run a command in a network namespace that has only loopback.

Across nodes, torchrun's store listens on every interface.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

UNSHARE = ["unshare", "--net", "--map-root-user"]
PREFIX = [*UNSHARE, sys.executable, __file__]


def is_available():
    return shutil.which("unshare") and subprocess.run([*UNSHARE, "true"]).returncode == 0


if __name__ == "__main__":
    SET_FLAGS, UP = 0x8914, 1
    fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
