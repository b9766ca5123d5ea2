"""Git, through GitPython, with exact bytes in and out."""

import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from git.cmd import Git

from ...errors import TenetError

# Hooks and `git -C` export these, and they would send a command to the wrong repository.
LOCATIONS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)
TIMED_OUT = 124
NAME, EMAIL = "Tenet", "tenet@users.noreply.github.com"
# In Tenet's own repositories, nobody's hooks, filters or line-ending settings may apply.
ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,
    "GIT_AUTHOR_NAME": NAME,
    "GIT_AUTHOR_EMAIL": EMAIL,
    "GIT_COMMITTER_NAME": NAME,
    "GIT_COMMITTER_EMAIL": EMAIL,
}


class GitError(TenetError):
    pass


class Repository:
    """A folder that git commands run in."""

    def __init__(self, path: Path, env: Mapping[str, str] = ISOLATED) -> None:
        self.path = path
        self.before_command: Callable[[], None] = lambda: None
        self._env = {**dict.fromkeys(LOCATIONS), "GIT_TERMINAL_PROMPT": "0", **env}

    def raw(
        self,
        *args: str | Path,
        stdin: bytes = b"",
        env: Mapping[str, str | None] | None = None,
        ok: tuple[int, ...] = (0,),
        timeout: float | None = None,
    ) -> bytes:
        self.before_command()
        wanted = {**self._env, **(env or {})}
        # GitPython can add to the environment, but can't take from it.
        unset = [f"-u{name}" for name in wanted if wanted[name] is None and name in os.environ]
        wrappers = [*(_bounded(timeout) if timeout else []), *(["env", *unset] if unset else [])]
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            # A session of its own, so that Ctrl-C can't kill git halfway through recording a gain.
            status, out, err = Git(self.path).execute(
                [*wrappers, "git", *map(str, args)],
                istream=given,
                env={name: value for name, value in wanted.items() if value is not None},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=True,
            )
        if timeout and status == TIMED_OUT:
            raise GitError(f"git {args[0]} did not end in {timeout:.0f} s.")
        if status not in ok:
            raise GitError(f"git {args[0]} failed: {err.strip() or os.fsdecode(out).strip()}")
        return bytes(out)

    def git(
        self,
        *args: str | Path,
        stdin: bytes = b"",
        env: Mapping[str, str | None] | None = None,
        ok: tuple[int, ...] = (0,),
        timeout: float | None = None,
    ) -> str:
        out = self.raw(*args, stdin=stdin, env=env, ok=ok, timeout=timeout)
        return os.fsdecode(out).removesuffix("\n")

    def resolve(self, name: str) -> str | None:
        return self.git("rev-parse", "-q", "--verify", f"{name}^{{commit}}", ok=(0, 1)) or None


def _bounded(seconds: float) -> list[str]:
    """`timeout` ends git with all its helpers: when the time is up, and when this process dies."""
    return ["setpriv", "--pdeathsig=TERM", "timeout", "--kill-after=3", str(seconds)]


def nul_joined(items: list[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def nul_split(output: str) -> list[str]:
    return output.split("\0")[:-1]
