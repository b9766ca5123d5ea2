"""Getting a submodule's pinned commit: from the user's checkout, or fetched in a sandbox."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..text import resource
from .files import scratch
from .git.mirror import Mirror, Origin
from .git.repository import SUBMODULE, Entry, GitError, Repository, nul_split
from .sandbox.base import Sandbox, SandboxSpec
from .sandbox.network import NoNetwork, registry_urls
from .sandbox.registries import network_access
from .sandbox.session import Session

FETCH_SECONDS, MAX_PACK = 600, 1 << 30
URL = re.compile(r"(https?|git|ssh)://(?:[^/]*@)?([\w.-]+)(:\d+)?/(.+)")
SCP_ADDRESS = re.compile(r"(?:[\w.-]+@)?([\w.-]+):(?!:|//)/?(.+)")


@dataclass(frozen=True)
class Submodule:
    path: str
    commit: str
    origin: Origin


def public_url(url: str, parent: str = "") -> str:
    """Where `url` can be fetched with no credentials. Empty for a path or another transport."""
    relative = url.startswith(("./", "../"))
    address = parent if relative else url
    if found := URL.fullmatch(address):
        scheme, host, port, path = found.groups("")
        site = f"https://{host}" if scheme == "ssh" else f"{scheme}://{host}{port}"
    elif found := SCP_ADDRESS.fullmatch(address):
        site, path = f"https://{found[1]}", found[2]
    else:
        return ""
    return site + posixpath.normpath(posixpath.join("/", path, url if relative else ""))


def declared(mirror: Mirror, files: Mapping[str, Entry], parent: Origin) -> Iterator[Submodule]:
    """The submodules among `files`, with what `.gitmodules` says about each."""
    settings = {}
    if ".gitmodules" in files:
        blob = files[".gitmodules"].blob
        listed = mirror.git("config", "-z", "--no-includes", "--blob", blob, "-l", ok=(0, 128))
        settings = dict(row.partition("\n")[::2] for row in nul_split(listed))
    sections = {path: key[:-5] for key, path in settings.items() if key.endswith(".path")}
    for entry in (entry for entry in files.values() if entry.mode == SUBMODULE):
        section = sections.get(entry.path, "")
        skipped = settings.get(f"{section}.update") == "none"
        url = "" if skipped else public_url(settings.get(f"{section}.url", ""), parent.url)
        name = section.removeprefix("submodule.")
        yield Submodule(entry.path, entry.blob, _origin(parent, entry.path, name, url))


def _origin(parent: Origin, path: str, name: str, url: str) -> Origin:
    named = name and not name.startswith("/") and ".." not in name.split("/")
    places = [folder / "modules" / name for folder in parent.git_folders if named]
    work = parent.work and parent.work / path
    if work and (work / ".git").exists():
        with suppress(GitError):
            places.append(Path(Repository(work, {}).git("rev-parse", "--absolute-git-dir")))
    return Origin(url, work, tuple(place for place in dict.fromkeys(places) if place.is_dir()))


def pack_of(repository: Repository, commit: str) -> bytes:
    """A commit and its files, without its history."""
    objects = repository.raw("rev-list", "--objects", f"{commit}^{{tree}}")
    return repository.raw("pack-objects", "-q", "--stdout", stdin=f"{commit}\n".encode() + objects)


@dataclass(frozen=True)
class SubmoduleStore:
    mirror: Mirror
    sandbox: Sandbox

    @cached_property
    def objects(self) -> Mirror:
        """Apart from the repository's own, because these commits lack their parents."""
        return Mirror(self.mirror.folder, "submodules")

    def obtain(self, submodule: Submodule) -> bool:
        """Whether the store has the commit, after trying each source."""
        commit, url = submodule.commit, submodule.origin.url
        if self._has(commit):
            return True
        for folder in submodule.origin.git_folders:
            # The work tree is named because the one in the folder's config may be gone.
            local = Repository(folder, {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(folder)})
            with suppress(GitError):
                return self._add(commit, pack_of(local, commit))
        if not url or commit in self.mirror.unavailable:
            return False
        self.mirror.unavailable.add(commit)
        with suppress(GitError, NoNetwork):
            return self._add(commit, self._fetch(url, commit))
        return False

    def _has(self, commit: str) -> bool:
        with suppress(GitError):
            self.objects.git("rev-list", "--objects", "--quiet", f"{commit}^{{tree}}")
            return True
        return False

    def _add(self, commit: str, pack: bytes) -> bool:
        self.objects.git("index-pack", "--stdin", stdin=pack)
        return self._has(commit)

    def _fetch(self, url: str, commit: str) -> bytes:
        """The repository chose the URL, so git runs in a sandbox, and only a pack comes out."""
        sandbox, access = self.sandbox, network_access()
        env = {
            **access.env,
            "HOME": sandbox.home,
            "PATH": os.pathsep.join(map(str, sandbox.toolchain.path)),
        }
        env |= {"URL": url, "COMMIT": commit, "PACK": f"{sandbox.io}/pack"}
        script = (resource("templates") / "sandbox/fetch_submodule.sh").read_text()
        with scratch(self.mirror.folder / "scratch") as empty:
            reach = registry_urls(access)
            spec = SandboxSpec((empty,), env, network=True, reach=reach, shared=access.files)
            with Session.open(sandbox, spec) as session:
                session.run(script, FETCH_SECONDS)
                return session.left("pack", MAX_PACK)
