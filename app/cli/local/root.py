"""Finding the checkout that a command was typed in."""

from pathlib import Path

from tenet.errors import ConfigError


def find_root() -> Path | None:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)


def checkout_root() -> Path:
    if root := find_root():
        return root
    raise ConfigError(
        f"{Path.cwd()} is not in a git checkout. Go to your repository, or run git init."
    )
