"""Tenet's own bare copy of a repository. No sandbox ever sees it."""

import base64
import io
import os
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gitdb import IStream, LooseObjectDB  # type: ignore[import-untyped]

from ...config.load import AgentFiles, is_config
from ...config.tables import MAX_BYTES
from ..files import locked
from .authorship import PLACEHOLDER, CommitRecord, Identity
from .repository import (
    ABSENT,
    ISOLATED,
    SUBMODULE,
    Entry,
    GitError,
    Repository,
    clear_stale_locks,
    nul_split,
)

FIXED_DATE = "1700000000 +0000"  # for a scratch commit, which must be the same each time
TRANSFER_SECONDS = 1800
# The mirror itself converts nothing. Line endings are converted in `attributes.py`.
EXACT_BYTES = "* -text -filter -ident -working-tree-encoding\n"
# By default git runs gc in the background, where it would outlive the fetch and its lock.
NO_DETACHING = "[gc]\nautoDetach = false\n[maintenance]\nautoDetach = false\n"


@dataclass(frozen=True)
class Remote:
    url: str
    token: str = field(default="", repr=False)
    personal: bool = False  # reached with the user's own git settings and credentials

    @property
    def env(self) -> dict[str, str | None]:
        """Pass the token in the environment, so it is never on disk, in a URL or in arguments."""
        if not self.token:
            return {name: os.environ.get(name) for name in ISOLATED} if self.personal else {}
        basic = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",  # a stalled transfer is an outage
            "GIT_HTTP_LOW_SPEED_TIME": "120",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {basic}",
        }


@dataclass(frozen=True)
class Origin:
    """Where a repository's submodules and LFS contents can be found."""

    url: str = ""  # what relative submodule URLs start from
    work: Path | None = None  # in the user's checkout, as are `git_folders`
    git_folders: tuple[Path, ...] = ()
    remote: Callable[[], Remote] | None = None  # with a token for this repository alone


class Mirror(Repository):
    def __init__(self, home: Path, key: str) -> None:
        self.folder = home / "repositories" / key
        super().__init__(self.folder / "mirror.git")
        # Called to fetch the commits that a bundle needs and the mirror lacks.
        self.recover: Callable[[list[str]], object] = lambda commits: None
        self.origin: Callable[[], Origin] = Origin
        self.identity: Callable[[], Identity] = lambda: PLACEHOLDER  # whom Tenet commits as
        self.own_commits = CommitRecord()
        self.unavailable: set[str] = set()  # submodule commits and LFS objects not to ask for again
        self._last_listing: tuple[str, Mapping[str, Entry]] = ("", {})
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(lock := self.folder / "fetch.lock"):
            lock.touch()  # tells the sweeper that this repository is in use
            clear_stale_locks(self.path)
            attributes = self.path / "info/attributes"  # written last
            if not (attributes.exists() and attributes.stat().st_size):
                self.git("init", "--bare", "--template=", ".")
                with (self.path / "config").open("a") as config:
                    config.write(NO_DETACHING)
                attributes.parent.mkdir(exist_ok=True)
                attributes.write_text(EXACT_BYTES)

    def fetch(self, remote: Remote, *refspecs: str, shallow: bool = False) -> None:
        """Without refspecs, fetch every branch and tag. GitPython's Remote needs a saved URL."""
        wanted = refspecs or ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        options = ("-q", "--prune", "--update-shallow", "--no-tags", "--no-write-fetch-head")
        depth = ["--depth=1"] if shallow else []
        with locked(self.folder / "fetch.lock"):
            self._transfer(remote, "fetch", *options, *depth, "--", remote.url, *wanted)

    def push(self, remote: Remote, commit: str, branch: str, expected: str | None) -> None:
        """Move the remote's branch, if it is still at `expected` or is already at `commit`."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        self._transfer(remote, "push", lease, "--", remote.url, f"{commit}:{ref}")

    def check_push(self, remote: Remote, commit: str) -> None:
        """Raise if the remote takes no push with this token. Nothing is sent."""
        self._transfer(remote, "push", "--dry-run", "--", remote.url, f"+{commit}:refs/tenet/check")

    def upload(self, remote: Remote, commit: str | None, ref: str) -> None:
        """Point a ref that is no branch at `commit`, or delete it."""
        refspec = f"+{commit}:{ref}" if commit else f":{ref}"
        self._transfer(remote, "push", "--", remote.url, refspec)

    def _transfer(self, remote: Remote, *args: str) -> None:
        self.git(*args, env=remote.env, timeout=TRANSFER_SECONDS)

    def entries(self, commit: str, *under: str) -> Mapping[str, Entry]:
        """The last full listing is kept, because callers ask for it once for each changed file."""
        if under:
            return self._list(commit, *under)
        tree, listing = self.tree_of(commit), self._last_listing  # another thread may replace it
        if tree != listing[0]:
            listing = self._last_listing = tree, self._list(tree)
        return listing[1]

    def _list(self, commit: str, *under: str) -> dict[str, Entry]:
        """GitPython's `Tree.traverse` is several times slower on a large tree."""
        listed = self.git("--literal-pathspecs", "ls-tree", "-rz", commit, "--", *under)
        rows = (line.split("\t", 1) for line in nul_split(listed))
        return {path: Entry(path, head[:6], head[-40:]) for head, path in rows}

    def changes(self, old: str, new: str, *options: str) -> list[Entry]:
        """A rename is a deletion and an addition, so both of its paths are judged.

        GitPython's Diff would mangle a path that is not UTF-8.
        """
        fields = nul_split(self.git("diff-tree", "-r", "-z", "--no-renames", *options, old, new))
        heads = (head[1:].split() for head in fields[::2])
        return [
            Entry(path, mode, blob, old_mode)
            for (old_mode, mode, _, blob, _), path in zip(heads, fields[1::2], strict=True)
        ]

    def patch(self, old: str, new: str, *options: str) -> str:
        return self.raw("diff-tree", "-r", "-p", *options, old, new).decode(errors="replace")

    def read(self, entry: Entry, limit: int = 1_000_000) -> bytes:
        """The first `limit` bytes of a file."""
        return b"" if entry.mode in (ABSENT, SUBMODULE) else self.blob(entry.blob)[:limit]

    def blob(self, name: str) -> bytes:
        with self.objects() as repo:
            return repo.git.get_object_data(name)[3]

    def new_blob(self, content: bytes) -> str:
        return self._store(b"blob", content)

    def _store(self, kind: bytes, content: bytes) -> str:
        """Through gitdb, because GitPython's `odb.store` starts a process for each object."""
        stream = IStream(kind, len(content), io.BytesIO(content))
        return str(LooseObjectDB(str(self.path / "objects")).store(stream).binsha.hex())

    def sizes(self, entries: list[Entry]) -> list[int]:
        """In bytes. A deleted file or a submodule has none."""
        with self.objects() as repo:
            return [
                0 if e.mode in (ABSENT, SUBMODULE) else repo.odb.info(bytes.fromhex(e.blob)).size
                for e in entries
            ]

    def agent_files(self, commit: str, repository: str) -> AgentFiles:
        found = self.entries(commit, ".tenet").values()
        files = {e.path: self.read(e, MAX_BYTES + 1) for e in found if is_config(e.path)}
        return AgentFiles(files, repository)

    def tree_of(self, commit: str) -> str:
        with self.objects() as repo:
            return os.fsdecode(repo.git.get_object_header(f"{commit}^{{tree}}")[0])

    def is_ancestor(self, old: str, new: str) -> bool:
        with self.objects() as repo:
            return repo.is_ancestor(old, new)  # type: ignore[arg-type]

    @contextmanager
    def index_of(self, commit: str) -> Iterator[dict[str, str]]:
        """The environment for commands on a throwaway index that holds `commit`."""
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", commit, env=env)
            yield env

    def tree_with(self, commit: str, entries: list[Entry]) -> str:
        """A commit's tree with these changes. Unlike an index, this reads only what they touch."""
        if not entries:
            return self.tree_of(commit)
        ref = "refs/tenet/unwritten"
        head = f"commit {ref}\ncommitter <> 0 +0000\ndata 0\nfrom {commit}\n".encode()
        lines = [
            (b"D " if e.mode == ABSENT else f"M {e.mode} {e.blob} ".encode()) + _quoted(e.path)
            for e in sorted(entries, key=lambda entry: entry.mode != ABSENT)
        ]
        script = head + b"\n".join(lines) + f'\nls ""\n\nreset {ref}\n'.encode()
        return self.git("fast-import", "--quiet", stdin=script).split()[2]

    def commit(
        self,
        tree: str,
        parent: str | None,
        message: str,
        date: str = "",
        merges: str | None = None,
        author: Identity | None = None,
    ) -> str:
        """Make a commit from ids, and record it as Tenet's unless it is a scratch commit.

        `Commit.create_from_tree` would read the user's config.
        """
        is_scratch = date == FIXED_DATE
        who = PLACEHOLDER if is_scratch else self.identity()
        when = date or time.strftime(f"{int(time.time())} %z")
        parents = "".join(f"parent {each}\n" for each in (parent, merges) if each)
        people = f"author {author or who} {when}\ncommitter {who} {when}"
        text = f"tree {tree}\n{parents}{people}\n\n{message}"
        made = self._store(b"commit", text.replace("\0", "").encode(errors="replace"))
        self.own_commits.add([] if is_scratch else [made])
        return made

    def is_signed(self, commit: str) -> bool:
        return b"\ngpgsig " in self.blob(commit).partition(b"\n\n")[0]

    def date_of(self, commit: str) -> str:
        return self.git("log", "-1", "--format=%cd", "--date=raw", commit)

    def bundle(self, old: str, new: str) -> bytes | None:
        if old == new:
            return None
        ref = f"refs/tenet/bundle/{uuid.uuid4().hex}"
        self.git("update-ref", ref, new)
        try:
            return self.raw("bundle", "create", "-q", "-", f"{old}..{ref}")
        finally:
            self.git("update-ref", "-d", ref)

    def unbundle(self, bundles: list[bytes]) -> None:
        for bundle in bundles:
            with tempfile.NamedTemporaryFile() as file:
                file.write(bundle)
                file.flush()
                try:
                    self.git("bundle", "unbundle", file.name)
                except GitError:
                    needed = re.findall(rb"(?m)^-(\w+)", bundle.partition(b"\n\n")[0])
                    if missing := [c for c in map(bytes.decode, needed) if not self.resolve(c)]:
                        self.recover(missing)
                    self.git("bundle", "unbundle", file.name)


def _quoted(path: str) -> bytes:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return os.fsencode(f'"{escaped}"')
