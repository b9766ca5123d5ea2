"""The report file, which only the outermost runner writes to, and the tests that it is to run."""

from __future__ import annotations

import json
import os
from pathlib import Path

DETAIL_LENGTH = 8000


class Selection:
    """The tests that `TENET_ONLY` asks for."""

    def __init__(self, text: str) -> None:
        root = os.environ["TENET_ROOT"]
        files = json.loads(text).items()
        self._skipped = {os.path.realpath(f"{root}/{path}"): set(names) for path, names in files}

    @classmethod
    def requested(cls) -> Selection | None:
        text = os.environ.get("TENET_ONLY")
        return cls(text) if text else None

    def wants(self, file: str, *names: str) -> bool:
        """A test goes by its function's name, and by its name in the record of calls."""
        skipped = self._skipped.get(os.path.realpath(file))
        return skipped is not None and skipped.isdisjoint(names)


class Report:
    def __init__(self, path: str) -> None:
        self._path, self._root = path, os.path.realpath(os.environ["TENET_ROOT"])
        self._lines: list[str] = []

    @classmethod
    def claim(cls) -> Report | None:
        """Take the report file. Returns None for a runner that was started by a test."""
        path = os.environ.pop("TENET_REPORT", None)
        return cls(path) if path else None

    def add(self, name: str, status: str, detail: str, file: str) -> None:
        """Record a result.

        Without a name it is for a whole file, and is named by the file's path.
        """
        file = file and os.path.relpath(os.path.realpath(file), self._root)
        case = {"name": name or file, "status": status, "detail": detail[-DETAIL_LENGTH:]}
        self._lines.append(json.dumps({**case, "file": file}))

    def close(self) -> None:
        """Written only now, because a test may mock the file system while it runs."""
        with Path(self._path).open("ab", buffering=0) as file:
            file.write("\n".join([*self._lines, "\n"]).encode())
        os.environ["TENET_REPORT"] = self._path
