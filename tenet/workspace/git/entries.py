"""The paths in a git tree."""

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
