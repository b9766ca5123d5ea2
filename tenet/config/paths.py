"""Whether the folder and the specs that an agent file names exist."""

from collections.abc import Collection

from ..errors import ConfigError
from .models import Agent


def require_paths(agent: Agent, files: Collection[str]) -> None:
    workdir = agent.workspace.workdir
    if workdir != "." and not any(path.startswith(f"{workdir}/") for path in files):
        key = "[agent] target_repo" if agent.agent.target_repo else "[workspace] workdir"
        raise ConfigError(
            f"{agent.file}: {key} names {workdir}, which is not a committed folder of this "
            "repository. For another repository, move the agent file there."
        )
    for name, table in (("task", agent.task), ("context", agent.context)):
        if table.spec and table.spec not in files:
            raise ConfigError(f"{agent.file}: [{name}] spec {table.spec} does not exist.")
