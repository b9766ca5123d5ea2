"""The commands that make a project ready: its interpreters, then its dependencies."""

import re
import shlex

from ...config.models import Agent
from ..project import Project
from ..sandbox.toolchain import Toolchain
from .install import compiles_extensions, install_build_tools, install_commands

PYTHON_INSTALLER = re.compile(r"\b(pip3?|uv|poetry|pipenv|pdm|setup\.py)\b")
USE_NODE = """# finding Node {major}
[[ $(node --version 2>/dev/null) == v{major}.* ]] && exit
for bin in {folders}; do
  [[ $("$bin/node" --version) == v{major}.* ]] && ln -s "${{bin%/bin}}" "$HOME/node" && exit
done
"""
GET_NODE = """
command -v micromamba >/dev/null &&
  micromamba create -qy --always-copy -r "$TMPDIR/mamba" -p "$HOME/node" \\
  -c conda-forge nodejs={major} && exit
echo "This project pins Node {major}. Install it with nvm, or install micromamba." >&2; false
"""


def recipe(agent: Agent, project: Project, toolchain: Toolchain, locked: bool) -> list[str]:
    own = agent.workspace.setup
    commands = install_commands(project, locked) if own is None else list(own)
    first = []
    if (major := project.node_version) and project.has("package.json"):
        script = USE_NODE + (GET_NODE if own is None else "true")
        first.append(script.format(major=major, folders=shlex.join(map(str, toolchain.nodes))))
    if project.uses_python if own is None else any(map(PYTHON_INSTALLER.search, own)):
        first.append(make_venv(toolchain, with_pip=bool(own)))
        if agent.workspace.build != () and compiles_extensions(project):
            commands.append(install_build_tools(project))
    return [*first, *commands]


def make_venv(toolchain: Toolchain, with_pip: bool = False) -> str:
    """uv honours .python-version and requires-python, among all the Pythons of this machine."""
    others = shlex.quote(":".join(map(str, toolchain.pythons)))
    make = f'# making a virtualenv\nPATH="$PATH":{others} uv venv -q "$HOME/venv"'
    make += " --python-preference system"
    return f'{make} && "$HOME/venv/bin/python" -m ensurepip --default-pip' if with_pip else make
