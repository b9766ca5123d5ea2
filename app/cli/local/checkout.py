"""The user's own checkout. Tenet reads it, and adds nothing to it but a branch."""

import hashlib
import os
import re
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from tenet.errors import ConfigError
from tenet.publish.branch import branch_names
from tenet.publish.commits import without_hold
from tenet.publish.destination import BaseCommit
from tenet.workspace.git.authorship import PLACEHOLDER, Identity
from tenet.workspace.git.mirror import Mirror, Origin, Remote
from tenet.workspace.git.repository import GitError, Repository

ASK_SECONDS = 20
# Fetch objects, and touch nothing else of the user's.
QUIET_FETCH = (
    "-q",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
)
TAGS = "+refs/tags/*:refs/tags/*"


def _kept_as_ref(commit: str) -> str:
    return f"{commit}:refs/tenet/local/{commit}"


class Checkout(Repository):
    def __init__(self, root: Path) -> None:
        super().__init__(root, {"GIT_OPTIONAL_LOCKS": "0"})
        self._source = Remote(str(root), personal=True)

    @cached_property
    def key(self) -> str:
        shared = (self.path / self.git("rev-parse", "--git-common-dir")).resolve()
        return f"local-{hashlib.sha256(os.fsencode(shared)).hexdigest()[:12]}"

    @cached_property
    def remote(self) -> str | None:
        return min(self.git("remote").split(), key=lambda name: name != "origin", default=None)

    @cached_property
    def identity(self) -> Identity:
        """Whom git would commit as here. Git's guess from the login and host name doesn't count."""
        said = self.git("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT", ok=(0, 128))
        found = re.match(r"(.+) <(.+)> ", said)
        return Identity(found[1], found[2]) if found else PLACEHOLDER

    def remote_url(self) -> str:
        if self.remote is None:
            raise ConfigError("This checkout has no remote. Add one: git remote add origin URL")
        return self.git("config", f"remote.{self.remote}.url")

    def copy(self, mirror: Mirror, name: str) -> str | None:
        """Bring a commit into the mirror, with the tags that name versions."""
        commit = self.resolve(name)
        if commit and not mirror.resolve(f"refs/tenet/local/{commit}"):
            try:
                mirror.fetch(self._source, _kept_as_ref(commit), TAGS)
            except GitError:
                if not (promisors := self._promisors()):
                    raise
                self._copy_partial(mirror, commit, promisors)
        return commit

    def origin(self) -> Origin:
        listed = self.git("rev-parse", "--git-dir", "--git-common-dir").splitlines()
        folders = tuple(dict.fromkeys(self.path / folder for folder in listed))
        return Origin(self._remote_at(self.remote).url if self.remote else "", self.path, folders)

    def _promisors(self) -> list[str]:
        """The remotes that hold what a partial clone lacks."""
        marked = self.git(
            "config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1)
        )
        return [key.removeprefix("remote.").removesuffix(".promisor") for key in marked.split()]

    def _copy_partial(self, mirror: Mirror, commit: str, promisors: list[str]) -> None:
        """Take the history from the remote. If that fails, the commit alone will do."""
        with suppress(GitError):
            for name in promisors:
                branches = f"+refs/heads/*:refs/tenet/remotes/{name}/*"
                mirror.fetch(self._remote_at(name), branches, TAGS)
        try:
            mirror.fetch(self._source, _kept_as_ref(commit))
        except GitError:
            mirror.fetch(self._source, _kept_as_ref(commit), shallow=True)

    def _remote_at(self, name: str) -> Remote:
        url = self.git("remote", "get-url", name)
        return Remote(str(self.path / url) if (self.path / url).exists() else url, personal=True)

    def head(self, mirror: Mirror) -> BaseCommit:
        if not (commit := self.copy(mirror, "HEAD")):
            raise ConfigError("This repository has no commit yet. Commit your code first.")
        return BaseCommit(
            commit, self.git("branch", "--show-current") or self._local_default() or "HEAD"
        )

    def default(self, mirror: Mirror, remote: Remote | None = None) -> BaseCommit:
        """The remote's default branch as it is now, or the local one if there is no remote."""
        if self.remote is None:
            name = self._local_default()
            commit = name and self.copy(mirror, f"refs/heads/{name}")
            return BaseCommit(commit, name) if commit and name else self.head(mirror)
        try:
            return self._ask_remote(mirror, remote)
        except GitError:
            if remote:
                raise
        return self._last_fetched(mirror)

    def deliver(self, mirror: Mirror, agent: str, wanted: str, commit: str, old: str | None) -> str:
        """Point a branch at `commit`: `wanted`, unless a person is using it. Returns its name."""
        self.git("-c", "protocol.version=2", "fetch", *QUIET_FETCH, mirror.path, commit)
        in_use = self.git("worktree", "list", "--porcelain").splitlines()
        replaceable = (None, old, old and without_hold(mirror, old))  # only a remote has the hold
        for name in chain([wanted], branch_names(agent)):
            if (tip := self.resolve(ref := f"refs/heads/{name}")) == commit:
                return name
            loses_nothing = tip in replaceable or (tip and self._contains(commit, tip))
            if loses_nothing and f"branch {ref}" not in in_use:
                self.git("update-ref", "-m", "tenet run", ref, commit, tip or "")
                return name
        raise AssertionError("the names never end")

    def _contains(self, commit: str, ancestor: str) -> bool:
        return self.git("merge-base", ancestor, commit, ok=(0, 1)) == ancestor

    def _last_fetched(self, mirror: Mirror) -> BaseCommit:
        for name in ("HEAD", self._local_default(), "main", "master"):
            if commit := self.copy(mirror, ref := f"refs/remotes/{self.remote}/{name}"):
                branch = self.git("rev-parse", "--abbrev-ref", ref).removeprefix(f"{self.remote}/")
                note = f"{self.remote} did not answer, so this starts at {branch} as last fetched."
                return BaseCommit(commit, branch, (note,))
        name = self._local_default() or "HEAD"
        note = f"{self.remote} has no branch within reach, so this starts at the local {name}."
        return BaseCommit(self.copy(mirror, name) or self.head(mirror).commit, name, (note,))

    def _ask_remote(self, mirror: Mirror, remote: Remote | None) -> BaseCommit:
        assert self.remote
        place, env = (remote.url, remote.env) if remote else (self.remote, {})
        said = self.git(
            "ls-remote", "--symref", place, "HEAD", env=env, timeout=ASK_SECONDS
        ).split()
        if len(said) < 5 or said[0] != "ref:":
            raise GitError(f"{self.remote} has no default branch. Push one first.")
        branch, commit = said[1].removeprefix("refs/heads/"), said[3]
        if not self.copy(mirror, commit) and not mirror.resolve(f"refs/tenet/local/{commit}"):
            mirror.fetch(remote or self._remote_at(self.remote), _kept_as_ref(commit))
        return BaseCommit(commit, branch)

    def _local_default(self) -> str | None:
        configured = self.git("config", "init.defaultBranch", ok=(0, 1))
        names = filter(None, ("main", "master", configured, "trunk"))
        return next((name for name in names if self.resolve(f"refs/heads/{name}")), None)
