"""Tenet's own bare copy of a repository. No sandbox ever sees it."""

import base64
import io
import os
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from gitdb import IStream, LooseObjectDB  # type: ignore[import-untyped]

from ...config.load import AgentFiles, is_config
from ...config.tables import MAX_BYTES
from ..files import locked
from .entries import ABSENT, SUBMODULE, Entries, Entry
from .repository import EMAIL, ISOLATED, NAME, GitError, Repository, nul_joined, nul_split
from .stale_locks import clear_stale_locks

FIXED_DATE = "1700000000 +0000"  # for a commit that must be the same each time
TRANSFER_SECONDS = 1800
OBJECT_ID = re.compile(r"[0-9a-f]{40}")
# What is measured is what is committed, byte for byte, whatever .gitattributes asks for.
EXACT_BYTES = "* -text -filter -ident -working-tree-encoding\n"
# Left to itself, git would tidy up in a process that outlives the fetch and its lock.
NO_DETACHING = "[gc]\nautoDetach = false\n[maintenance]\nautoDetach = false\n"


@dataclass(frozen=True)
class Remote:
    url: str
    token: str = field(default="", repr=False)
    personal: bool = False  # reached with the user's own git settings and credentials

    @property
    def env(self) -> dict[str, str | None]:
        """The token travels in the environment: never on disk, in a URL or among arguments."""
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


class Mirror(Repository):
    def __init__(self, home: Path, key: str) -> None:
        self.folder = home / "repositories" / key
        super().__init__(self.folder / "mirror.git")
        self.recover: Callable[[list[str]], object] = lambda commits: None  # that a bundle needs
        # An object never changes, so what git has said of one is not asked again.
        self._trees: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._listed, self._compared = lru_cache(1)(self._list), lru_cache(8)(self._compare)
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

    def fetch(self, remote: Remote, *refspecs: str) -> None:
        """Without refspecs, bring every branch and tag."""
        wanted = refspecs or ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        options = ("-q", "--prune", "--update-shallow", "--no-tags", "--no-write-fetch-head")
        with locked(self.folder / "fetch.lock"):
            self.git(
                "fetch",
                *options,
                "--",
                remote.url,
                *wanted,
                env=remote.env,
                timeout=TRANSFER_SECONDS,
            )

    def push(self, remote: Remote, commit: str, branch: str, expected: str | None) -> None:
        """Move the remote's branch, if it still stands at `expected` or is already at `commit`."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        self.git(
            "push",
            lease,
            "--",
            remote.url,
            f"{commit}:{ref}",
            env=remote.env,
            timeout=TRANSFER_SECONDS,
        )

    def entries(self, commit: str, *under: str) -> Entries:
        return self._list(commit, *under) if under else self._listed(self.tree_of(commit))

    def _list(self, commit: str, *under: str) -> Entries:
        listed = self.git("--literal-pathspecs", "ls-tree", "-rz", commit, "--", *under)
        rows = (line.split("\t", 1) for line in nul_split(listed))
        return Entries({path: head for head, path in rows})

    def changes(self, old: str, new: str, *options: str) -> list[Entry]:
        """A rename is a deletion and an addition, so both of its paths are judged."""
        if options or not (OBJECT_ID.fullmatch(old) and OBJECT_ID.fullmatch(new)):
            return [after for _, after in self._compare(old, new, *options)]
        old, new = self._trees.get(old, old), self._trees.get(new, new)
        pairs = self._compared(*sorted((old, new))) if old != new else []
        return [pair[old < new] for pair in pairs]

    def _compare(self, old: str, new: str, *options: str) -> list[tuple[Entry, Entry]]:
        """Each path as the change back would leave it, and as the change leaves it."""
        fields = nul_split(self.git("diff-tree", "-r", "-z", "--no-renames", *options, old, new))
        heads = (head[1:].split() for head in fields[::2])
        return [
            (Entry(path, h[0], h[2], h[1]), Entry(path, h[1], h[3], h[0]))
            for h, path in zip(heads, fields[1::2], strict=True)
        ]

    def patch(self, old: str, new: str, *options: str) -> str:
        return self.raw("diff-tree", "-r", "-p", *options, old, new).decode(errors="replace")

    def read(self, entry: Entry, limit: int = 1_000_000) -> bytes:
        """The first `limit` bytes of a file."""
        return b"" if entry.mode in (ABSENT, SUBMODULE) else self.blob(entry.blob)[:limit]

    def blob(self, name: str) -> bytes:
        return self.raw("cat-file", "blob", name)

    def new_blob(self, content: bytes) -> str:
        blob = self._store(b"blob", content)
        self._sizes[blob] = len(content)
        return blob

    def _store(self, kind: bytes, content: bytes) -> str:
        stream = IStream(kind, len(content), io.BytesIO(content))
        return str(LooseObjectDB(str(self.path / "objects")).store(stream).binsha.hex())

    def sizes(self, entries: list[Entry]) -> list[int]:
        if unknown := list({entry.blob for entry in entries if entry.blob not in self._sizes}):
            names = "".join(f"{blob}\n" for blob in unknown).encode()
            lines = self.git("cat-file", "--batch-check=%(objectsize)", stdin=names).splitlines()
            self._sizes |= {b: int(n) for b, n in zip(unknown, lines, strict=True) if n.isdigit()}
        return [self._sizes.get(entry.blob, 0) for entry in entries]

    def agent_files(self, commit: str, repository: str) -> AgentFiles:
        found = self.entries(commit, ".tenet").values()
        files = {e.path: self.read(e, MAX_BYTES + 1) for e in found if is_config(e.path)}
        return AgentFiles(files, repository)

    def tree_of(self, commit: str) -> str:
        tree = self._trees.get(commit) or self.git("rev-parse", f"{commit}^{{tree}}")
        self._trees[tree] = tree
        if OBJECT_ID.fullmatch(commit):
            self._trees[commit] = tree
        return tree

    def is_ancestor(self, old: str, new: str) -> bool:
        return self.git("merge-base", old, new, ok=(0, 1)) == old

    def subjects(self, old: str, new: str) -> list[str]:
        log = self.raw("log", "-z", "--reverse", "--format=%s", f"{old}..{new}")
        return nul_split(log.decode(errors="replace"))

    @contextmanager
    def index_of(self, commit: str) -> Iterator[dict[str, str]]:
        """The environment for commands on a throwaway index that holds `commit`."""
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", commit, env=env)
            yield env

    def stage(self, entries: list[Entry], env: dict[str, str]) -> None:
        ordered = sorted(entries, key=lambda entry: entry.mode != ABSENT)
        lines = nul_joined([f"{e.mode} {e.blob}\t{e.path}" for e in ordered])
        self.git("update-index", "-z", "--index-info", stdin=lines, env=env)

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

    def commit(self, tree: str, parent: str | None, message: str, date: str = "") -> str:
        """`tree` and `parent` are object ids."""
        who = f"{NAME} <{EMAIL}> {date or time.strftime(f'{int(time.time())} %z')}"
        parents = f"parent {parent}\n" if parent else ""
        text = f"tree {tree}\n{parents}author {who}\ncommitter {who}\n\n{message}"
        commit = self._store(b"commit", text.replace("\0", "").encode(errors="replace"))
        self._trees[commit] = tree
        return commit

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
