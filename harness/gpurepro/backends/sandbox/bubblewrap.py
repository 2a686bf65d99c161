"""The sandbox's walls, which are the same on a host and in a container."""

from collections.abc import Iterable
from pathlib import Path

from gpurepro.backends.supervisor.layout import ARTIFACTS, NODE_NAME

SYSTEM_PATHS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix/store", "/sys")
SEARCH_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

_SYSTEM_FILES = ("ld.so.cache", "os-release", "passwd", "group", "alternatives")
_KERNEL_SETTINGS = Path("/proc/sys")
# Each setting, the value that forbids user namespaces, and one that allows them.
_SWITCHES = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),  # Ubuntu 24.04
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)


def bubblewrap_command(bubblewrap: str, cache: str, folders: Iterable[str] = ()) -> list[str]:
    """Shows the system's programs, the cache and those folders, all read-only, and nothing else."""
    command = [bubblewrap]
    command += ["--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--as-pid-1"]
    command += ["--uid", "0", "--gid", "0", "--cap-add", "ALL", "--hostname", NODE_NAME, "--chdir", "/"]
    command += ["--proc", "/proc", "--dev", "/dev"]
    for scratch in ("/run", "/tmp", "/var/lib", "/var/log"):
        command += ["--tmpfs", scratch]
    for path in (*SYSTEM_PATHS, *(f"/etc/{name}" for name in _SYSTEM_FILES), *folders):
        command += ["--ro-bind-try", path, path]
    return [*command, "--ro-bind", cache, ARTIFACTS]


def user_namespace_fix(settings: Path = _KERNEL_SETTINGS) -> str | None:
    """The command that allows user namespaces, if a setting of this kernel forbids them."""
    for name, forbids, allows in _SWITCHES:
        switch = settings.joinpath(*name.split("."))
        if switch.exists() and switch.read_text().strip() == forbids:
            return f"sudo sysctl -w {name}={allows}"
    return None
