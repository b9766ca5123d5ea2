"""The variables that a sandbox starts with. None comes from this machine unless named here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .base import Sandbox

EXPANDED = re.compile(r"\$\{?(PATH|HOME|AGENT_WORKTREE)\b\}?")


@dataclass(frozen=True)
class Variables:
    """What a project's tools need in the environment."""

    always: Mapping[str, str]  # its PATH goes before the machine's
    installing: Mapping[str, str]  # during setup
    offline: Mapping[str, str]  # without a network, so that no tool tries to reach a registry
    home_folders: Mapping[str, str]  # each names a folder in the home, and is set once that exists


def environment(
    sandbox: Sandbox, workdir: str, tools: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    """`tools` is `Variables.always`, and `given` is the agent's `[workspace] env`."""
    path = [*tools["PATH"].split(":"), f"{sandbox.home}/.local/bin", f"{sandbox.run}/bin"]
    env = {
        **sandbox.toolchain.env,
        **tools,
        "HOME": sandbox.home,
        "USER": "tenet",
        "LOGNAME": "tenet",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TMPDIR": sandbox.tmp,
        "PATH": ":".join(dict.fromkeys([*path, *map(str, sandbox.toolchain.path)])),
        "AGENT_WORKTREE": workdir,
    }
    return env | {name: EXPANDED.sub(lambda m: env[m[1]], value) for name, value in given.items()}
