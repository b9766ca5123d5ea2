"""Running git through GitPython, isolated from the user's settings, with exact bytes."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from git import Git, GitCmdObjectDB, GitCommandError, Repo

from ...errors import TenetError
from .authorship import PLACEHOLDER

ABSENT, LINK, FOLDER, SUBMODULE = "000000", "120000", "040000", "160000"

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
# In Tenet's own repositories, nobody's hooks, filters or line-ending settings may apply.
ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,
    "GIT_AUTHOR_NAME": PLACEHOLDER.name,
    "GIT_AUTHOR_EMAIL": PLACEHOLDER.email,
    "GIT_COMMITTER_NAME": PLACEHOLDER.name,
    "GIT_COMMITTER_EMAIL": PLACEHOLDER.email,
}
_open = threading.local()  # each thread's OpenRepo: see `Repository.objects`

LONGEST_HOLD = 3  # seconds that git may hold a lock file; only a fetch takes longer
PATTERNS = ("*.lock", "packed-refs.new", "refs/**/*.lock", "objects/*.lock", "objects/info/*.lock")


@dataclass(frozen=True, slots=True)
class Entry:
    """A path in a tree, or what a diff turns it into."""

    path: str
    mode: str
    blob: str
    old_mode: str = ABSENT

    @classmethod
    def absent(cls, path: str) -> "Entry":
        return cls(path, ABSENT, "0" * 40)

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    def same_as(self, other: "Entry | None") -> bool:
        return other is not None and (self.mode, self.blob) == (other.mode, other.blob)


class GitError(TenetError):
    pass


class IsolatedGit(Git):
    """Runs every command, GitPython's own too, in `env`. A value of None unsets a variable."""

    def __init__(
        self, path: Path, env: Mapping[str, str | None], timeout: float | None = None
    ) -> None:
        super().__init__(path)
        self.update_environment(**env)
        # GitPython can add to the inherited environment, but can't remove from it.
        unset = [f"-u{name}" for name in env if env[name] is None and name in os.environ]
        self._prefix = [
            *(_bounded(timeout) if timeout else []),
            *(["env", *unset] if unset else []),
        ]

    def execute(self, command: Any, *args: Any, **options: Any) -> Any:
        # A session of its own, so that Ctrl-C can't kill git halfway through recording a gain.
        options["start_new_session"] = True
        return super().execute([*self._prefix, *command], *args, **options)


class OpenRepo:
    """Closes a Repo as soon as it is dropped. A Repo alone waits for the garbage collector."""

    def __init__(self, path: Path, env: Mapping[str, str | None]) -> None:
        self.git = IsolatedGit(path, env)
        self.repo = Repo(path, expand_vars=False)
        self.repo.git, self.repo.odb = self.git, GitCmdObjectDB(path / "objects", self.git)

    def __del__(self) -> None:
        self.git.clear_cache()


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
        git = IsolatedGit(self.path, {**self._env, **(env or {})}, timeout)
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            status, out, err = git.execute(
                ["git", *map(str, args)],
                istream=given,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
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

    def branches(self) -> dict[str, str]:
        """Each branch's tip, by name."""
        listed = self.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(line.rsplit(" ", 1) for line in listed.split("\n") if line)

    def stage(self, entries: list[Entry], env: dict[str, str] | None = None) -> None:
        ordered = sorted(entries, key=lambda entry: entry.mode != ABSENT)
        lines = nul_joined([f"{e.mode} {e.blob}\t{e.path}" for e in ordered])
        self.git("update-index", "-z", "--index-info", stdin=lines, env=env)

    @contextmanager
    def objects(self) -> Iterator[Repo]:
        """GitPython's view of a bare repository, which reads through long-lived `cat-file`s.

        Those can't be shared, so each thread and each fork opens its own. A thread keeps only
        the one it used last, so they can't pile up in a worker.
        """
        self.before_command()
        if getattr(_open, "owner", None) != (self, os.getpid()):
            _open.current = OpenRepo(self.path, self._env)
            _open.owner = self, os.getpid()
        try:
            yield _open.current.repo
        except BaseException as error:
            close_objects()  # unread output of `cat-file` would corrupt the next read
            if isinstance(error, GitCommandError | ValueError | BrokenPipeError):
                raise GitError(f"git could not read {self.path}: {error}") from None
            raise


def close_objects() -> None:
    """End this thread's `cat-file` processes. The next read starts them again."""
    _open.owner = _open.current = None


def _bounded(seconds: float) -> list[str]:
    """A prefix that kills git and its helpers after `seconds`, or when this process dies."""
    return ["setpriv", "--pdeathsig=TERM", "timeout", "--kill-after=3", str(seconds)]


def nul_joined(items: list[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def nul_split(output: str) -> list[str]:
    return output.split("\0")[:-1]


def clear_stale_locks(repository: Path) -> None:
    """Remove the lock files of a killed git, which block later commands. No fetch may run."""
    for pattern in PATTERNS:
        with suppress(FileNotFoundError):  # a folder was removed during the search
            for lock in list(repository.glob(pattern)):
                _clear(lock)


def _clear(lock: Path) -> None:
    with suppress(FileNotFoundError):
        made = lock.stat().st_mtime
        deadline = time.monotonic() + min(LONGEST_HOLD, made + LONGEST_HOLD - time.time())
        while lock.stat().st_mtime == made:
            if time.monotonic() >= deadline:
                lock.unlink()
            time.sleep(0.02)
