"""Writes a command, with its folder and variables, as one shell line."""

import posixpath
import re
import shlex
from collections.abc import Mapping

from .shell import CiCommand, is_simple
from .steps import Role

# Variables that only decorate output, or that would undo the sandbox's own settings.
DROPPED_VARIABLE = re.compile(
    r".*(COLORS?|TOKEN|CACHE(_DIR)?|OUTPUT_FORMAT)"
    r"|(TOX|NOX|COVERAGE|COVERALLS|UV|PIP|POETRY|GITHUB|RUSTUP|CIBW)_?\w*"
    r"|SKIP|HOME|VIRTUAL_ENV|GOPATH|GOPROXY|GOTOOLCHAIN|CARGO_(HOME|INCREMENTAL)|PYTHON(_VERSION)?|OS"
)


def needed_variables(command: CiCommand) -> dict[str, str]:
    return {
        name: value
        for name, value in command.env.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name)
        and value
        and "${{" not in value
        and (
            re.search(rf"\$\{{?{name}\b", command.text)
            or not (name in command.unexported or DROPPED_VARIABLE.fullmatch(name))
        )
    }


def standalone_line(command: CiCommand, workdir: str, shared: Mapping[str, str]) -> str:
    """The command as a line that stands alone."""
    if command.text.startswith("tenet-") or command.role is Role.SERVICE:
        return command.text
    folder = posixpath.relpath(f"/{command.folder}", f"/{workdir}")
    env = {
        name: value
        for name, value in needed_variables(command).items()
        if shared.get(name) != value
    }
    if command.in_package_script and folder != ".":
        env["PATH"] = "$PWD/node_modules/.bin:$PATH"
    pairs = " ".join(f"{name}={_quoted(value)}" for name, value in env.items())
    inline = is_simple(command.text) and "$" not in command.text
    setting = "" if not env else f"{pairs} " if inline else f"export {pairs} && "
    return f"cd {shlex.quote(folder)} && " * (folder != ".") + setting + command.text


def _quoted(value: str) -> str:
    """Only paths may refer to other variables."""
    value = re.sub(r"\$\{?GITHUB_WORKSPACE\}?|\$\(pwd\)", "$PWD", value)
    return (
        f'"{value}"'
        if re.fullmatch(r"[\w./:-]*(\$\{?[A-Z_]+\}?[./:-]?[\w./:-]*+)++", value)
        else shlex.quote(value)
    )
