"""Bubblewrap over an overlay: repository code sees its tree and the toolchain, and no more."""

import math
import os
import re
import shlex
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path

from ...errors import TenetError
from ...text import render, resource
from ..files import remove_tree, scratch
from ..git.repository import nul_joined
from .base import Sandbox, SandboxSpec, session_folder
from .limits import Limits, Watchdog
from .network import NoNetwork, allowed_addresses, filtered_network
from .process import Output, Process
from .toolchain import Toolchain

# Mounted here and not by bwrap, whose own overlay options came only in 0.11.
MOUNT = 'mount -n -t overlay overlay -o "$1" "$2" && exec bwrap --args "$3" -- "${@:4}"'
# Join the cgroups, and have the kernel kill the sandbox before Tenet when memory runs out.
JOIN = """echo 1000 > /proc/self/oom_score_adj
for group in "${!CGROUP_@}"; do echo 0 2>/dev/null > "${!group}"; unset "$group"; done"""
ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--cap-drop", "ALL"),
    *("--as-pid-1", "--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"),
    *("--unsetenv", "OLDPWD"),
)
ETC = ("passwd", "group", "resolv.conf", "hosts")  # in templates/sandbox
APPARMOR_RULE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
OVERRUNS = {
    "memory": "dd if=/dev/zero of=/dev/null bs=80M count=1",
    "processes": "seq 20 | xargs -P 20 -I {} sleep 0.5",
}


class Bubblewrap(Sandbox):
    work, home, run, io = "/tenet/work", "/tenet/home", "/run/tenet", "/run/tenet/io"
    tmp = "/tmp"
    temporary: tuple[str, ...] = (tmp, "/var/tmp", "/dev/shm", io)
    copies_tree = False

    def __init__(self, folder: Path, toolchain: Toolchain, personal: bool = False) -> None:
        self.folder, self.toolchain, self.limits = folder, toolchain, Limits.load()
        self._personal = personal  # a developer's own machine and checkout

    def check(self) -> None:
        check_sandbox(self.folder)

    def hide(self, path: Path) -> None:
        os.mknod(path, stat.S_IFCHR, 0)

    def prepared(self, spec: SandboxSpec) -> AbstractContextManager[Path]:
        return session_folder(self.folder)

    @contextmanager
    def start(
        self, spec: SandboxSpec, session: Path, argv: list[str], watchdog: Watchdog
    ) -> Iterator[Process]:
        remove_tree(session / "overlay")
        (session / "overlay").mkdir()
        with ExitStack() as stack:
            stack.callback(_unlock, session / "overlay/work")
            enter, etc = self._namespaces(spec, stack)
            # Through a file, since the environment may hold secrets, and may hold LD_PRELOAD.
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(nul_joined([str(word) for word in self._arguments(spec, session, etc)]))
            file.seek(0)
            script = ["bash", "--norc", "-c", f"{JOIN}; {MOUNT}", "tenet"]
            script += [*self._overlay(spec, session), str(file.fileno())]
            env = {f"CGROUP_{n}": group for n, group in enumerate(watchdog.cgroups())}
            env["PATH"] = os.environ["PATH"]
            command = [*enter, *script, *self.limits.rlimits, *argv]
            with closing(Process(command, self.folder, env, watchdog, [file.fileno()])) as process:
                yield process

    def _overlay(self, spec: SandboxSpec, session: Path) -> tuple[str, str]:
        """The mount's options and its mount point. It is mounted over its own work folder."""
        # Relative paths: mount options can't hold a comma or a colon, and TENET_HOME might.
        here, *layers = (str(path.relative_to(self.folder)) for path in (session, *spec.layers))
        folders = f"lowerdir={':'.join(layers)},upperdir={here}/upper,workdir={here}/overlay"
        return f"{folders},userxattr,volatile", f"{here}/overlay"

    def _namespaces(self, spec: SandboxSpec, stack: ExitStack) -> tuple[list[str], tuple[str, ...]]:
        """The command that enters the namespaces, and the files of /etc that they need."""
        if not spec.network:
            return ["unshare", "-Urm"], ()
        try:
            allowed = allowed_addresses([*self.limits.sandbox_allow, *spec.reach])
            holder = str(stack.enter_context(filtered_network(allowed)))
        except NoNetwork:
            # On a developer's machine, running their committed setup is as safe as typing it.
            if not (self._personal and spec.trusted):
                raise
            return ["unshare", "-Urm"], ("hosts", "resolv.conf")
        join = ["nsenter", "-U", "-n", "--preserve-credentials", "-t", holder]
        return [*join, "unshare", "-m"], ("hosts",)

    def _arguments(
        self, spec: SandboxSpec, session: Path, etc: tuple[str, ...]
    ) -> Iterator[str | Path]:
        yield from ISOLATION
        # Temporary folders are on disk, not in memory, so that the disk limit counts them.
        yield from ("--bind", session / "tmp", "/tmp", "--bind", session / "tmp", "/var/tmp")
        yield from ("--bind", session / "shm", "/dev/shm", "--bind", session / "io", self.io)
        yield from self._machine(spec, etc)
        tree = session / "overlay/work"
        yield from ("--bind", tree, self.work, "--bind", session / "overlay/home", self.home)
        for path in spec.readonly:
            yield from ("--ro-bind", tree / path, f"{self.work}/{path}")
        for name, source in spec.mounts.items():
            yield from ("--ro-bind", source, f"{self.run}/{name}")
        for name, value in spec.env.items():
            yield from ("--setenv", name, value)
        yield from ("--remount-ro", "/dev", "--remount-ro", "/")
        yield from ("--chdir", f"{self.work}/{spec.workdir}")

    def _machine(self, spec: SandboxSpec, etc: tuple[str, ...]) -> Iterator[str | Path]:
        yield from self._programs
        for path in spec.shared:
            if not any(path.is_relative_to(visible) for visible in self.toolchain.visible):
                yield from ("--ro-bind", path, path)
        for name in ETC:
            source = Path("/etc") if name in etc else resource("templates") / "sandbox"
            yield from ("--ro-bind", source / name, f"/etc/{name}")
        if not spec.network:
            yield "--unshare-net"

    @cached_property
    def _programs(self) -> list[str]:
        words: list[str | Path] = []
        for path in self.toolchain.visible:
            is_link = path.is_symlink() and path.parent == Path("/")
            words += ("--symlink", path.readlink(), path) if is_link else ("--ro-bind", path, path)
        for path in self.toolchain.masked:
            words += ("--tmpfs", path)
        return list(map(str, words))


def _unlock(folder: Path) -> None:
    """Make the overlay's work folder removable: the kernel creates it with mode 000."""
    with suppress(FileNotFoundError):
        folder.chmod(0o700)


def check_sandbox(home: Path) -> None:
    """Raise an error that says how to fix it, unless a sandbox starts on this machine."""
    missing = [name for name in ("bwrap", "unshare", "mount") if not shutil.which(name)]
    if fault := (f"{missing[0]} is not installed" if missing else _trial(home, "true").failure):
        profile = _apparmor_profile()
        raise TenetError(
            render("messages/no_sandbox.md", fault=fault, missing=missing, profile=profile)
        )


def _apparmor_profile() -> str:
    """Where Ubuntu's rule is on, a profile that lifts it for this program, quoted for a shell.

    It is attached by path: since 25.04, a profile that a user enters with `aa-exec` grants nothing.
    """
    if not (APPARMOR_RULE.exists() and APPARMOR_RULE.read_text().strip() == "1"):
        return ""
    folder = re.sub(r'([][{}*?^"\\])', r"\\\1", str(Path(sys.argv[0]).resolve().parent))
    attached = f'profile tenet-command "{folder}/{{tenet,pytest}}" flags=(unconfined)'
    return shlex.quote(f"abi <abi/4.0>, {attached} {{ userns, }}")


@cache
def kernel_limits(home: Path) -> dict[str, bool]:
    """Whether the kernel stops a sandbox at each limit. Found by passing a low one."""
    low = Limits(sandbox_memory_mb=64, sandbox_processes=16)
    return {name: name in _trial(home, command, low).limit for name, command in OVERRUNS.items()}


def _trial(home: Path, command: str, limits: Limits | None = None) -> Output:
    sandbox = Bubblewrap(home, Toolchain.find(home))
    with scratch(home / "scratch") as layer:
        spec = SandboxSpec((layer,), {})
        with sandbox.prepared(spec) as session:
            watchdog = Watchdog(limits or sandbox.limits, session)
            watchdog.due = math.inf  # it only reads what the kernel counted, at the end
            with sandbox.start(spec, session, ["/bin/sh", "-c", command], watchdog) as process:
                return process.take(process.wait(30))
