"""What differs between hosts: systemd's cgroups, Ubuntu's AppArmor rule, and a full disk."""

import errno
import os
import shlex
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from tenet.errors import TenetError
from tenet.workspace.disk import full_folder
from tenet.workspace.git.repository import GitError
from tenet.workspace.sandbox import bubblewrap, cgroups, limits
from tenet.workspace.sandbox.process import Output


@pytest.fixture
def unit(tmp_path, monkeypatch):
    """A unit's version 2 cgroup as systemd hands it over, with the kernel's rules for writes."""
    write, unit = Path.write_text, tmp_path / "tenet.service"

    def kernel_write(file, text):
        if file.name == "cgroup.procs":
            left = set((unit / "cgroup.procs").read_text().split()) - {text}
            return write(unit / "cgroup.procs", "\n".join(left)), write(file, text)
        if (file.parent / "cgroup.procs").read_text():
            raise OSError(errno.EBUSY, "a group with processes can't enable controllers")
        assert all(word.startswith("+") for word in text.split())
        return write(file, text.replace("+", ""))

    unit.mkdir()
    for name, text in {
        "controllers": "cpu memory pids",
        "subtree_control": "",
        "procs": "",
    }.items():
        write(unit / f"cgroup.{name}", text)
    os.setxattr(unit, "user.delegate", b"1")
    monkeypatch.setattr(Path, "write_text", kernel_write)
    return unit


@pytest.mark.parametrize("subgroup", ["service", ""], ids=["systemd 254", "systemd 252"])
def test_a_delegated_unit_gets_its_controllers_enabled(unit, subgroup):
    (own := unit / subgroup).mkdir(exist_ok=True)
    (own / "cgroup.procs").write_bytes(b"%d" % os.getpid())

    assert cgroups.unified_parent(own) == unit
    assert (unit / "cgroup.subtree_control").read_text() == "memory pids"
    assert (unit / "service/cgroup.procs").read_text() == str(os.getpid())


def test_a_cgroup_that_is_not_tenets_is_left_alone(unit):
    (unit / "cgroup.procs").write_bytes(b"%d\n99999999" % os.getpid())
    assert cgroups.unified_parent(unit) is None and not (unit / "service").exists()

    (unit / "cgroup.procs").write_bytes(b"")
    os.removexattr(unit, "user.delegate")
    assert cgroups.unified_parent(unit / "service") is None


def test_limits_are_reported_as_they_were_found(tmp_path, monkeypatch):
    try_limits = bubblewrap.kernel_limits.__wrapped__
    if cgroups.cgroup_parents():
        assert try_limits(tmp_path) == {"memory": True, "processes": True}
    monkeypatch.setattr(limits, "cgroup_parents", tuple)
    assert try_limits(tmp_path) == {"memory": False, "processes": False}


def test_ubuntus_rule_is_answered_with_a_profile_for_the_real_path(tmp_path, monkeypatch):
    (rule := tmp_path / "rule").write_text("1\n")
    (link := tmp_path / "tenet").symlink_to("/opt/it's [new]/bin/tenet")  # as pipx makes one
    monkeypatch.setattr(sys, "argv", [str(link)])
    monkeypatch.setattr(bubblewrap, "APPARMOR_RULE", rule)
    monkeypatch.setattr(bubblewrap, "_trial", lambda *_: Output(1, "", "uid_map: not permitted"))

    with pytest.raises(TenetError) as raised:
        bubblewrap.check_sandbox(tmp_path)

    command = next(line for line in str(raised.value).splitlines() if "profile" in line)
    assert r"""tenet-command "/opt/it's \[new\]/bin/{tenet,pytest}" """ in shlex.split(command)[1]


@pytest.mark.parametrize(
    ("error", "full"),
    [
        (sqlite3.OperationalError("database or disk is full"), True),
        (GitError("git fetch failed: fatal: write error: No space left on device"), True),
        (OSError(errno.EDQUOT, os.strerror(errno.EDQUOT)), True),
        (sqlite3.OperationalError("disk I/O error"), False),
    ],
)
def test_a_disk_that_has_room_again_is_blamed_only_if_the_error_says_so(tmp_path, error, full):
    assert full_folder(error, [tmp_path]) == (tmp_path if full else None)


def test_a_full_disk_is_named_without_a_traceback(counter, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=16k tmpfs "$TENET_HOME" && tenet run bump'
    env = counter.agent("true").env | {"TENET_HOME": str(disk)}

    ran = subprocess.run(
        ["unshare", "-Urm", "sh", "-c", script], cwd=counter.path, env=env, capture_output=True
    )

    assert ran.returncode == 1 and b"Traceback" not in ran.stderr
    assert f"The disk that holds {disk} is full" in ran.stderr.decode()
