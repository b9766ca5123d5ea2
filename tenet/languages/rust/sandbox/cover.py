"""LLVM's line coverage of the crates in a Cargo workspace, without their test code."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .inline_tests import inline_test_lines, inline_test_spans

# Cargo runs this for the workspace's own crates. Unlike RUSTFLAGS, it keeps the project's flags
# and does not rebuild dependencies. It notes the arguments, which say where each program is.
RUSTC = """#!/bin/sh
case " $* " in *" --crate-name build_script_"* | *" --print"* | *" -vV "*) exec "$@" ;; esac
printf '%s\\n' "$@" > "$(mktemp "$(dirname "$0")/arguments.XXXXXX")"
exec "$@" -C instrument-coverage
"""
# Examples in the documentation can't be measured on stable Rust, so they must leave no counts.
RUSTDOC = '#!/bin/sh\nLLVM_PROFILE_FILE=/dev/null exec rustdoc "$@"\n'
OUTPUT = re.compile(
    r"(?s)--crate-name\n(\S+).*?(?:\nextra-filename=(\S+).*?)?\n--out-dir\n([^\n]+)"
)
MODULE_FILE = re.compile(r"\bmod\s+(\w+)\s*;\Z")


def cover(suite: Any, files: list[str], run: Any) -> tuple[bytes, bool]:
    """As `Language.coverage_script` describes."""
    out = Path(suite.out)
    env = {"LLVM_PROFILE_FILE": str(out / "%p-%m.profraw")}
    for variable, script in (("RUSTC_WORKSPACE_WRAPPER", RUSTC), ("RUSTDOC", RUSTDOC)):
        env[variable] = str(out / variable.lower())
        Path(env[variable]).write_text(script)
        Path(env[variable]).chmod(0o755)
    run(suite.command, env)
    counts, programs = sorted(out.glob("*.profraw")), sorted(set(_programs(out)))
    if not (counts and programs):
        return b"", "--doc" in suite.command.split()  # which runs no test that can be measured
    merged = out / "merged.profdata"
    _llvm("llvm-profdata", "merge", "-sparse", "--failure-mode=all", f"-o={merged}", *counts)
    objects = [f"-object={program}" for program in programs]
    report = _llvm("llvm-cov", "export", "-format=lcov", f"-instr-profile={merged}", *objects)
    return os.fsencode("\n".join(_source_rows(report, files))), False


def _programs(out: Path) -> Iterator[Path]:
    for noted in out.glob("arguments.*"):
        if found := OUTPUT.search(noted.read_text()):
            name, folder = found[1] + (found[2] or ""), Path(found[3])
            yield from filter(Path.is_file, (folder / name, folder / f"lib{name}.so"))


def _source_rows(report: str, files: list[str]) -> Iterator[str]:
    """The report's rows for lines that hold source."""
    texts = {str(Path(file).resolve()): Path(file).read_text(errors="replace") for file in files}
    modules = tuple(it for path, text in texts.items() for it in _test_modules(Path(path), text))
    for name, rows in re.findall(r"(?ms)^SF:(.*?)$(.*?)^end_of_record", report):
        path = os.path.normpath(name)
        if path in texts and not path.startswith(modules):
            in_tests = inline_test_lines(texts[path])
            counted = re.finditer(r"(?m)^DA:(\d+),.*", rows)
            yield f"SF:{path}"
            yield from (row[0] for row in counted if int(row[1]) not in in_tests)


def _test_modules(file: Path, text: str) -> Iterator[str]:
    """The file and the folder of each module that is declared as `#[cfg(test)] mod name;`."""
    folder = file.parent if file.stem in ("lib", "main", "mod") else file.with_suffix("")
    for start, end in inline_test_spans(text):
        if found := MODULE_FILE.search(text[start:end]):
            yield from (f"{folder / found[1]}.rs", f"{folder / found[1]}/")


def _llvm(name: str, *arguments: object) -> str:
    """Run an LLVM tool of the compiler's own version, since the format of the counts changes."""
    version = re.search(r"LLVM version: (\d+)", _output("rustc", "-vV"))
    major = version[1] if version else ""
    beside_rustc = Path(_output("rustc", "--print=target-libdir").strip()).with_name("bin")
    tool = shutil.which(name, path=beside_rustc) or shutil.which(f"{name}-{major}")
    if not tool and shutil.which(name) and f"version {major}." in _output(name, "--version"):
        tool = name
    if not tool:
        raise SystemExit(
            f"Rust's coverage needs {name} of LLVM {major}. Add "
            "`rustup component add llvm-tools` to [workspace] setup, or install it on this machine."
        )
    return _output(tool, *map(str, arguments))


def _output(*command: str) -> str:
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        raise SystemExit(f"{Path(command[0]).name} failed: {os.fsdecode(done.stderr[-2000:])}")
    return os.fsdecode(done.stdout)
