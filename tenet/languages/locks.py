"""Installing from a manifest that is newer than its lock file, as after a dependency bump."""

import re

INSTALLER = re.compile(r"\b(npm|pnpm|yarn|bun|uv|poetry|pipenv|pdm|cargo|make)\b")
STRICT_OPTION = re.compile(r"\s--(frozen(-lockfile)?|immutable(-cache)?|locked|deploy)(?![\w=-])")
NPM_CI = re.compile(r"\bnpm (ci|clean-install)\b")
POETRY_INSTALL = re.compile(r"((?:uvx (?:-q )?|python[\d.]* -m )?poetry) (?:install|sync)\b")
# These tools are strict wherever `CI` is set, or where a variable tells them to be.
LENIENT = (
    "unset UV_FROZEN UV_LOCKED; "
    "export YARN_ENABLE_IMMUTABLE_INSTALLS=false npm_config_frozen_lockfile=false"
)


def unlocked(command: str) -> str:
    """A setup command, changed so that it resolves again where it would insist on the lock file."""
    if not INSTALLER.search(command):
        return command
    lenient = NPM_CI.sub("npm install", STRICT_OPTION.sub("", command))
    lenient = POETRY_INSTALL.sub(r"\1 lock && \g<0>", lenient)
    return f"# {lenient.splitlines()[0].removeprefix('# ')}\n{LENIENT}\n{lenient}"
