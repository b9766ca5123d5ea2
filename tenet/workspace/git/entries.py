"""The paths in a git tree."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

ABSENT, LINK, FOLDER, SUBMODULE = "000000", "120000", "040000", "160000"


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


class Entries(Mapping[str, Entry]):
    """A tree's entries by path. Each is made when it is asked for, since few ever are."""

    def __init__(self, heads: dict[str, str]) -> None:
        self._heads = heads  # as `git ls-tree` has them: the mode first, and the object last

    def changed(self, changes: Iterable[Entry]) -> "Entries":
        heads = dict(self._heads)
        for entry in changes:
            heads[entry.path] = f"{entry.mode} {entry.blob}"
            if entry.mode == ABSENT:
                del heads[entry.path]
        return Entries(heads)

    def __getitem__(self, path: str) -> Entry:
        head = self._heads[path]
        return Entry(path, head[:6], head[-40:])

    def __contains__(self, path: object) -> bool:
        return path in self._heads

    def __iter__(self) -> Iterator[str]:
        return iter(self._heads)

    def __len__(self) -> int:
        return len(self._heads)
