"""Git LFS contents, from the user's checkout or the repository's own server, without git-lfs."""

import hashlib
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx2

from .attributes import Attributes
from .mirror import Remote
from .repository import Entry

POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*"
)
MAX_POINTER, CHUNK, BATCH, WAIT_SECONDS = 1024, 1 << 20, 100, 60
MEDIA_TYPE = "application/vnd.git-lfs+json"


@dataclass(frozen=True, order=True)
class Pointer:
    size: int
    oid: str

    def describes(self, file: Path) -> bool:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == self.oid


def pointers(attributes: Attributes, files: Mapping[str, Entry]) -> dict[str, Pointer]:
    """The files that are stored in LFS, by path."""
    mirror, tracked = attributes.mirror, [files[path] for path in attributes.in_lfs(files)]
    sizes = zip(tracked, mirror.sizes(tracked), strict=True)
    small = (entry for entry, size in sizes if entry.is_file and size <= MAX_POINTER)
    matches = ((entry.path, POINTER.fullmatch(mirror.read(entry))) for entry in small)
    return {path: Pointer(int(found[2]), found[1].decode()) for path, found in matches if found}


@dataclass(frozen=True)
class LfsStore:
    """Holds only contents that match their pointer."""

    folder: Path

    def path(self, pointer: Pointer) -> Path:
        return self.folder / pointer.oid[:2] / pointer.oid

    def lacking(self, wanted: Iterable[Pointer]) -> list[Pointer]:
        return [pointer for pointer in wanted if not self.path(pointer).exists()]

    def copy(self, wanted: Collection[Pointer], git_folder: Path) -> None:
        for pointer in self.lacking(wanted):
            source = Path(git_folder, "lfs/objects", pointer.oid[:2], pointer.oid[2:4], pointer.oid)
            with suppress(OSError), source.open("rb") as file:
                self._add(pointer, iter(partial(file.read, CHUNK), b""))

    def download(self, wanted: Collection[Pointer], remote: Remote) -> None:
        """What can't be had stays lacking. `.lfsconfig` is not read: it could divert the token."""
        lacking = self.lacking(wanted)
        with suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, KeyError):
            for start in range(0, len(lacking), BATCH):
                batch = {pointer.oid: pointer for pointer in lacking[start : start + BATCH]}
                for offer in _offers(batch.values(), remote):
                    if link := offer.get("actions", {}).get("download"):
                        self._download(batch[offer["oid"]], link["href"], link.get("header"))

    def _download(self, pointer: Pointer, url: str, headers: dict[str, str] | None) -> None:
        with httpx2.stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=WAIT_SECONDS
        ) as answer:
            self._add(pointer, answer.iter_bytes(CHUNK))

    def _add(self, pointer: Pointer, chunks: Iterable[bytes]) -> None:
        (target := self.path(pointer)).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            with (partial_file := Path(folder, "content")).open("wb") as file:
                for chunk in chunks:
                    file.write(chunk)
                    if file.tell() > pointer.size:
                        return
            if pointer.describes(partial_file):
                partial_file.rename(target)


def _offers(wanted: Iterable[Pointer], remote: Remote) -> list[dict[str, Any]]:
    answer = httpx2.post(
        f"{remote.url}/info/lfs/objects/batch",
        json={"operation": "download", "objects": [vars(pointer) for pointer in wanted]},
        headers={"Accept": MEDIA_TYPE, "Content-Type": MEDIA_TYPE},
        auth=("x-access-token", remote.token),
        timeout=WAIT_SECONDS,
    )
    answer.raise_for_status()
    return list(answer.json()["objects"])
