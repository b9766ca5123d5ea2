"""Go's own coverage profile, across packages, from every `go test` that a command runs."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LIST_FILES = """{{range .GoFiles}}{{$.ImportPath}}/{{.}}\t{{$.Dir}}/{{.}}
{{end}}{{range .CgoFiles}}{{$.ImportPath}}/{{.}}\t{{$.Dir}}/{{.}}
{{end}}"""
# The two tables that `go tool cover` appends to a file: where each block is, and its statements.
POSITION = re.compile(r"(?m)^\t\t(\d+), (\d+), (0x\w+), // \[\d+\]$")
STATEMENTS = re.compile(r"(?m)^\t\t(\d+), // \d+$")


def cover(suite: Any, files: list[str], run: Any) -> tuple[bytes, bool]:
    """As `Language.coverage_script` describes."""
    out = Path(suite.out, "go-coverage")
    out.mkdir()
    Path(shutil.copy(Path(__file__).with_name("cover_go.sh"), out / "go")).chmod(0o755)
    run(f"export TENET_COVER_PATH=$PATH PATH={out}:$PATH && {{ {suite.command}\n}}", {})
    modules = {line for file in out.glob("*.modules") for line in file.read_text().splitlines()}
    paths = dict(pair for module in modules for pair in _compiled_files(module))
    blocks = [it for it in _profiled_blocks(out) if it[0] in paths]
    # Go leaves out a package whose tests crash and, before 1.22, one that has no tests.
    for name in paths.keys() - {name for name, _ in blocks}:
        blocks += [(name, block) for block in _uncovered_blocks(paths[name])]
    rows = [f"{paths[name]}:{block}" for name, block in blocks]
    return os.fsencode("\n".join(["mode: set", *rows])), False


def _compiled_files(module: str) -> Iterator[tuple[str, str]]:
    """Each file's name in a profile, and its path."""
    for line in _go("list", "-e", "-f", LIST_FILES, "./...", folder=module).splitlines():
        name, _, path = line.partition("\t")
        if path:
            yield name, path


def _profiled_blocks(out: Path) -> Iterator[tuple[str, str]]:
    for profile in out.glob("*.profile"):
        for row in os.fsdecode(profile.read_bytes()).splitlines()[1:]:
            name, _, block = row.rpartition(":")
            yield name, block


def _uncovered_blocks(path: str) -> Iterator[str]:
    text = _go("tool", "cover", "-mode=set", "-var=Blocks", path)
    tables = text.rpartition("\nvar Blocks = ")[2]
    for (first, last, packed), count in zip(POSITION.findall(tables), STATEMENTS.findall(tables)):
        end, start = divmod(int(packed, 16), 0x10000)
        yield f"{first}.{start},{last}.{end} {count} 0"


def _go(*arguments: str, folder: str = ".") -> str:
    return os.fsdecode(subprocess.run(["go", *arguments], cwd=folder, capture_output=True).stdout)
