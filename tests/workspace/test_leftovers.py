"""What a killed or paused process must not leave in the way."""

import os
import socket
import subprocess
import sys

import psutil
import pytest

from tenet.errors import TenetError
from tenet.workspace.git.mirror import Mirror, Remote
from tenet.workspace.sandbox.base import SandboxSpec
from tenet.workspace.sandbox.bubblewrap import Bubblewrap
from tenet.workspace.sandbox.cpu import Need, reserve
from tenet.workspace.sandbox.session import Session
from tenet.workspace.sandbox.toolchain import Toolchain
from tests.service.harness import alive, until


def test_the_locks_of_a_killed_git_are_cleared(counter, tmp_path):
    (mirror := Mirror(tmp_path, "key")).fetch(remote := Remote(str(counter.path)))
    branch = counter.git("symbolic-ref", "HEAD")
    for name in (f"{branch}.lock", "packed-refs.lock", "packed-refs.new"):
        (mirror.path / name).touch()
        os.utime(mirror.path / name, (0, 0))
    counter.commit({"new": "file"})

    Mirror(tmp_path, "key").fetch(remote)

    assert mirror.resolve(branch) == counter.git("rev-parse", "HEAD")
    assert mirror.bundle(f"{branch}^", mirror.resolve(branch))


def test_a_fetch_ends_with_the_process_that_began_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/a.git"
        code = "import sys; from pathlib import Path; from tenet.workspace.git.mirror import *\n"
        code += "Mirror(Path(sys.argv[1]), 'key').fetch(Remote(sys.argv[2]))"
        worker = psutil.Popen([sys.executable, "-c", code, tmp_path, url])
        with silent.accept()[0]:
            family = worker.children(recursive=True)
            worker.kill()
            worker.wait()
            assert len(family) >= 2 and until(lambda: not any(map(alive, family)), 20)


def test_a_paused_process_does_not_keep_the_machine(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    code = "from tenet.workspace.sandbox.cpu import Need, reserve\nwith reserve(Need.TIMING): input('held\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen([sys.executable, "-c", code], env=env, **pipes) as holder:
        try:
            assert holder.stdout.readline() == b"held\n"
            holder.suspend()
            for need in Need:
                with reserve(need):
                    assert holder.status() == psutil.STATUS_STOPPED
        finally:
            holder.kill()


def test_a_sandbox_that_cannot_start_is_not_taken_for_a_failed_command(tmp_path, monkeypatch):
    (broken := tmp_path / "bin/bwrap").parent.mkdir()
    broken.write_text("#!/bin/sh\necho no namespaces >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken.parent}:{os.environ['PATH']}")
    (layer := tmp_path / "layer").mkdir()
    sandbox = Bubblewrap(tmp_path, Toolchain.find(tmp_path))
    with (
        Session.open(sandbox, SandboxSpec((layer,), {})) as session,
        pytest.raises(TenetError, match="no namespaces"),
    ):
        session.run("true", 30)
