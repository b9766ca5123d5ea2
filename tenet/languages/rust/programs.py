"""The commands that `cargo install` creates from a package, or from a workspace's members."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from ...workspace.project import Project
from ..base import EntryPoint
from ..members import member_folders

BINARY = re.compile(r"(?:^|/)src/bin/([^/]+?)(?:\.rs|/main\.rs)$")
ROOT = "~/.tenet/programs"


def cargo_programs(project: Project) -> Iterator[EntryPoint]:
    for folder in _packages(project):
        for name in _binaries(project.at(folder)):
            yield EntryPoint(name, f"{ROOT}/bin/{name}", "binary")


def install_programs(project: Project) -> tuple[str, ...]:
    """Build commands, for an eval that runs the programs."""
    folders = (folder for folder in _packages(project) if _binaries(project.at(folder)))
    install = f"cargo install -q --offline --force --root {ROOT} --path"
    locked = " --locked" * bool(project.nearest("Cargo.lock"))
    return tuple(f"{install} {shlex.quote(folder)}{locked}" for folder in folders)


def _packages(project: Project) -> list[str]:
    """A member that is never published, such as xtask, is a tool of the project's developers."""
    workspace = project.table("Cargo.toml", "workspace")
    listed, excluded = workspace.get("members"), workspace.get("exclude")
    members = member_folders(project, "Cargo.toml", listed, excluded)
    tables = {folder: project.at(folder).table("Cargo.toml", "package") for folder in members}
    return [".", *(folder for folder in members if tables[folder].get("publish") is not False)]


def _binaries(package: Project) -> list[str]:
    if not (table := package.table("Cargo.toml", "package")):
        return []
    paths = (path for path in package.matching(BINARY) if path.startswith("src/bin/"))
    found = {path: match[1] for path in paths if (match := BINARY.search(path))}
    found |= {"src/main.rs": str(table.get("name"))} if package.has("src/main.rs") else {}
    listed = package.table("Cargo.toml").get("bin")
    declared = [it for it in listed if isinstance(it, dict)] if isinstance(listed, list) else []
    taken = {posixpath.normpath(str(it.get(key))) for it in declared for key in ("name", "path")}
    names = [name for path, name in found.items() if taken.isdisjoint((path, name))]
    built = [str(it.get("name")) for it in declared if _has_features(it, package)]
    return [*built, *(names if table.get("autobins", True) else ())]


def _has_features(binary: dict[str, object], package: Project) -> bool:
    needed, default = binary.get("required-features"), package.table("Cargo.toml", "features")
    return not isinstance(needed, list) or all(it in default.get("default", ()) for it in needed)
