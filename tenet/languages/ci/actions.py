"""The shell commands that well-known GitHub actions stand for."""

import re
import shlex
from collections.abc import Mapping

from ...workspace.project import Project
from ..node.install import install_dependencies
from ..tools import install_tool

# In a command, `{input}` or `{input|default}` is one of the step's inputs.
COMMANDS = {
    "actions-rs/cargo": "cargo {command} {args}",
    "actions-rs/clippy-check": "cargo clippy {args}",
    "actions-rust-lang/rustfmt": "cargo fmt --all --check",
    "golangci/golangci-lint-action": "cd {working-directory|.}; golangci-lint run {args}",
    "dominikh/staticcheck-action": "go run honnef.co/go/tools/cmd/staticcheck@latest ./...",
    "astral-sh/ruff-action": "uvx ruff@{version|latest} {args|check} {src|.}",
    "chartboost/ruff-action": "uvx ruff@{version|latest} {args|check} {src|.}",
    "psf/black": "uvx black@{version|latest} {options|--check} {src|.}",
    "isort/isort-action": "uvx isort --check-only {sort-paths|.}",
    "codespell-project/actions-codespell": "uvx codespell",
    "pre-commit/action": "pre-commit run {extra_args}",
    "tox-dev/action-pre-commit-uv": "pre-commit run {extra_args}",
    "j178/prek-action": "pre-commit run",
    "snok/install-poetry": "uv tool install poetry@{version|latest}",
    "abatilo/actions-poetry": "uv tool install poetry@{poetry-version|latest}",
    "gr1n/setup-poetry": "uv tool install poetry@{poetry-version|latest}",
    "pdm-project/setup-pdm": "uv tool install pdm@{version|latest}",
    "biomejs/setup-biome": "npm install -g @biomejs/biome@{version|latest}",
    "oven-sh/setup-bun": "npm install -g bun@{bun-version|latest}",
    "nick-fields/retry": "{command}",
    **dict.fromkeys(("coactions/setup-xvfb", "gabrielbb/xvfb-action"), "{run}"),
}
INPUT = re.compile(r"(?:(?P<package>\S+)@)?\{(?P<input>[\w-]+)\|?(?P<default>[^}]*)\}")
# The tool that an action installs, and the input that names its version.
TOOLS = {
    "actions/setup-python": ("python", "python-version"),
    "astral-sh/setup-uv": ("python", "python-version"),
    "pdm-project/setup-pdm": ("python", "python-version"),
    "actions/setup-node": ("node", "node-version"),
    "actions/setup-go": ("go", "go-version"),
    "actions-rs/toolchain": ("rust", "toolchain"),
    "dtolnay/rust-toolchain": ("rust", "toolchain"),
    "actions-rust-lang/setup-rust-toolchain": ("rust", "toolchain"),
    "golangci/golangci-lint-action": ("golangci-lint", "version"),
}
INSTALLS_PACKAGES = ("bahmutov/npm-install", "borales/actions-yarn")
NOT_NEEDED = re.compile(r"checkout|cache|artifact|harden-runner|alls-green|^pnpm/|^pypa/hatch")
RELEASING = re.compile(
    r"publish|release|deploy|gh-pages|auto-commit|create-pull-request|changesets/"
)
VERSION = re.compile(r"v?\d+(\.(\d+|x))*|nightly")


def tool_version(action: str, ref: str, inputs: Mapping[str, str]) -> tuple[str, str]:
    """The tool that an action installs, and its version. The version is empty where any will do."""
    tool, key = TOOLS.get(action, ("", ""))
    named = inputs.get(key, ref if action.startswith("dtolnay/") else "").split() or [""]
    return tool, named[-1] if VERSION.fullmatch(named[-1]) and named[-1] != "3.x" else ""


def action_script(action: str, ref: str, inputs: Mapping[str, str], project: Project) -> str | None:
    """None for an action that Tenet does not know."""
    if action in INSTALLS_PACKAGES or inputs.get("run_install", "false") != "false":
        return "\n".join(install_dependencies(project, locked=True))
    if action not in COMMANDS and action not in TOOLS and not NOT_NEEDED.search(action):
        return None
    tool, version = tool_version(action, ref, inputs)
    install = install_tool(tool, version) if version or tool == "golangci-lint" else ""
    command = INPUT.sub(lambda it: _filled(it, inputs), COMMANDS.get(action, ""))
    return f"{install}\n{command}"


def _filled(field: re.Match[str], inputs: Mapping[str, str]) -> str:
    """uv takes `@` before one version, and nothing before a range such as `~= 24.0`."""
    package, value = field["package"], inputs.get(field["input"]) or field["default"]
    if not package:
        return value
    if not field.string.startswith("uv"):
        return shlex.quote(f"{package}@{value}")
    version = "" if value == "latest" else value.replace(" ", "")
    return shlex.quote(package + "@" * version[:1].isalnum() + version)
