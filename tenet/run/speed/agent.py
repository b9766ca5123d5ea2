"""The agent of `tenet speed`, which lives only in its run."""

from collections.abc import Mapping

import tomli_w

from ...config.load import AGENTS, DEFAULTS, AgentFiles, Loaded
from ...workspace.files import digest
from ..spec.planner import slug


def agent_name(target: str) -> str:
    """Each target has its own branch and history, also where two read alike."""
    words = slug(target.rpartition("::")[2])[:30].strip("-")
    return "-".join(filter(None, ["speed", words, digest(target)[:4]]))


def speed_agent(
    name: str, defaults: bytes, options: Mapping[str, object], workdir: str = "."
) -> Loaded:
    """`defaults` is .tenet/config.toml, and `options` are the built-in's."""
    tables = {
        "eval": {"builtin": "speed", **options},
        "workspace": {"workdir": workdir} if workdir != "." else {},
    }
    files = {DEFAULTS: defaults, f"{AGENTS}/{name}.toml": tomli_w.dumps(tables).encode()}
    return AgentFiles(files).load(name)
