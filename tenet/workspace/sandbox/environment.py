"""The variables that a sandbox starts with. None comes from this machine unless named here."""

import os
import re

from uv import find_uv_bin

from ...config.models import Agent
from .base import Sandbox

UV = {"bin/uv": find_uv_bin(), "bin/uvx": f"{find_uv_bin()}x"}
# Nothing but setup can reach a registry, so no tool should try.
OFFLINE = {"UV_NO_SYNC": "1", "UV_OFFLINE": "1", "npm_config_offline": "true"}
INSTALLING = {
    "UV_LINK_MODE": "copy",
    "UV_COMPILE_BYTECODE": "1",
    "UV_VENV_CLEAR": "1",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_fund": "false",
    "npm_config_audit": "false",
    "YARN_ENABLE_GLOBAL_CACHE": "0",
}


def environment(sandbox: Sandbox, agent: Agent) -> dict[str, str]:
    home, workdir = sandbox.home, os.path.normpath(f"{sandbox.work}/{agent.workspace.workdir}")
    own = [f"{workdir}/.venv/bin", f"{home}/venv/bin", f"{home}/node/bin"]
    own += [f"{workdir}/node_modules/.bin", f"{sandbox.work}/node_modules/.bin"]
    path = [*own, f"{home}/.local/bin", f"{sandbox.run}/bin", *map(str, sandbox.toolchain.path)]
    env = sandbox.toolchain.env | {
        "HOME": home,
        "USER": "tenet",
        "LOGNAME": "tenet",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TMPDIR": sandbox.tmp,
        "PATH": ":".join(dict.fromkeys(path)),
        "AGENT_WORKTREE": workdir,
        "npm_config_prefix": f"{home}/.local",
        "npm_config_cache": f"{sandbox.tmp}/npm",
        "npm_config_update_notifier": "false",
        "UV_CACHE_DIR": f"{sandbox.tmp}/uv",
        "POETRY_CACHE_DIR": f"{sandbox.tmp}/poetry",
        "YARN_CACHE_FOLDER": f"{sandbox.tmp}/yarn",
        "YARN_NODE_LINKER": "node-modules",  # Plug'n'Play would need that cache after setup
    }
    # Outside the tree unless asked for there, since many evals count the tree's files.
    if ".venv" not in agent.model_dump_json(include={"eval", "workspace", "constraints"}):
        env["UV_PROJECT_ENVIRONMENT"] = f"{home}/venv"
    known = re.compile(r"\$\{?(PATH|HOME|AGENT_WORKTREE)\b\}?")
    given = agent.workspace.env
    return env | {name: known.sub(lambda m: env[m[1]], value) for name, value in given.items()}
