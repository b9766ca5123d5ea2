"""Which scripts of package.json build something that the tests or the eval use."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from ...workspace.files import is_under
from ...workspace.project import Project
from ..scripts import STEP, builds_itself, scripts_of
from ..usage import Mention
from .packages import (
    TYPESCRIPT,
    TYPESCRIPT_SOURCE,
    bins_of,
    members,
    package_manager,
    program_folders,
    workspace_root,
)

LIFECYCLE = ("install", "postinstall", "prepare")  # the installer runs these itself
BUILD_SCRIPTS = ("build", "compile")
NO_BUILD = re.compile(
    r"husky|git-?hooks|lefthook|pre-commit|hooksPath|patch-package|is-ci|only-allow|opencollective"
    r"|(playwright|cypress) install|^\s*(echo|true|exit)\b"
)
ENDING = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
ENDINGS = ("", ".json", ".d.ts", ".jsx", ".tsx", *(f".{k}{c}s" for k in ("", *"cm") for c in "jt"))
OUT_DIR = re.compile(r'"outDir"\s*:\s*"([^"]+)"')
GENERATED = re.compile(r"(^|/)(dist|build)/")


@dataclass(frozen=True)
class Package:
    project: Project  # with the package's folder as its working folder

    @cached_property
    def manifest(self) -> dict[str, object]:
        return self.project.table("package.json")

    @cached_property
    def build_scripts(self) -> list[str]:
        """The install scripts that build, and `build` or `compile` unless they run it."""
        scripts = scripts_of(self.project)
        steps = {name: STEP.findall(scripts.get(name, "")) for name in LIFECYCLE}
        at_install = [name for name in steps if not all(map(NO_BUILD.search, steps[name]))]
        usual = [name for name in BUILD_SCRIPTS if name in scripts][:1]
        covered = any(builds_itself(f"npm run {name}", self.project) for name in at_install)
        return at_install if covered else [*at_install, *usual]

    @cached_property
    def built_entries(self) -> list[str]:
        """The package's entry files that a build generates."""
        declared = json.dumps([self.manifest.get(k) for k in ("main", "module", "exports", "bin")])
        names = re.findall(r'"([^"]+)"(?!:)', declared) or ["index.js"]
        paths = [self.project.path(name.partition("*")[0]) for name in names]
        missing = [path for path in paths if not _is_tracked(path, self.project, exact=True)]
        return missing + [self.project.path(name) for name in filter(GENERATED.search, names)]

    @cached_property
    def output_names(self) -> set[str]:
        """The names of the folders and files that a build makes."""
        folders = OUT_DIR.findall(self.project.text("tsconfig.json"))
        entries = [posixpath.relpath(p, self.project.workdir) for p in self.built_entries]
        tops = {posixpath.normpath(path).partition("/")[0] for path in [*folders, *entries]}
        return {"dist", *tops} - {".", "..", "src", "index.js"}

    def is_used_by(self, it: Mention) -> bool:
        folder, name = self.project.workdir, self.manifest.get("name")
        by_name = f"{it.text}/".startswith(f"{name}/") and (
            it.imported or it.file.endswith("command")
        )
        by_folder = it.imported and it.text.startswith(".") and it.path == folder
        if by_name or by_folder:
            return bool(self.built_entries)
        if it.imported and it.text.startswith("."):
            tracked = _is_tracked(it.path, self.project, exact=not _is_typescript(it.file))
            if is_under(it.path, folder) and not tracked:
                return True
        near = is_under(it.file, folder) or posixpath.basename(folder) in it.text
        return near and not self.output_names.isdisjoint(it.text.split("/"))


def node_builds(project: Project, mentions: Iterable[Mention], for_programs: bool) -> list[str]:
    """The builds whose output is mentioned, or that the programs need. Dependencies come first."""
    root, *others = packages = _packages(project)
    used = _built_for_programs(project, packages) if for_programs else []
    if used and not any(it.build_scripts for it in (*used, root)):
        return ["tsc"] if project.has("tsconfig.json") and _ships_typescript(project) else []
    if not any(package.build_scripts for package in packages):
        return []
    found = list(mentions)
    used += [package for package in packages if any(map(package.is_used_by, found))]
    # A member with no script of its own is built from the root, as by `tsc -b`.
    from_root = root in used or any(not package.build_scripts for package in used)
    chosen = [package for package in _dependencies_first(others) if package in used] + [
        root
    ] * from_root
    return [command for package in chosen for command in _commands(package, project)]


def _built_for_programs(project: Project, packages: list[Package]) -> list[Package]:
    """The packages whose programs need a build, and the members that those programs import."""
    members = [project.at(folder) for folder in program_folders(project)[1:]]
    found = [Package(member) for member in members if any(bins_of(member))]
    # A root without programs has none to build if its members have them.
    if any(bins_of(project)) or not found:
        found.append(Package(project))
    for package in found:  # which grows
        needs = package.project.table("package.json", "dependencies")
        found += [
            it for it in packages if str(it.manifest.get("name")) in needs and it not in found
        ]
    return [it for it in found if _programs_are_built(it.project)]


def _programs_are_built(project: Project) -> bool:
    """Whether the project's programs are, or may load, what a build makes."""
    bins = list(bins_of(project))
    if not project.has("package.json") or (bins and all(it.runner == "tsx" for it in bins)):
        return False
    return _ships_typescript(project) or not all(project.has(it.target) for it in bins)


def _ships_typescript(project: Project) -> bool:
    return any(not re.search(r"test|config", path) for path in project.matching(TYPESCRIPT_SOURCE))


def _commands(package: Package, project: Project) -> Iterator[str]:
    folder = posixpath.relpath(package.project.workdir, project.workdir)
    manager = package_manager(project)
    enter = f"cd {shlex.quote(folder)} && " * (folder != ".")
    # A candidate may rename a script. That is safe, because old build outputs are hidden.
    optional = " --if-present" * (manager != "yarn")
    return (f"{enter}{manager} run{optional} {name}" for name in package.build_scripts)


def _packages(project: Project) -> list[Package]:
    """The root of the workspace, then its members."""
    root = workspace_root(project)
    projects = [root, *map(root.at, members(root))]
    return list(map(Package, projects if project in projects else [project]))


def _dependencies_first(packages: list[Package]) -> list[Package]:
    named = {str(it.manifest.get("name", it.project.workdir)): it for it in packages}
    kinds = ("dependencies", "devDependencies", "peerDependencies")
    needs = {
        name: [n for kind in kinds for n in it.project.table("package.json", kind) if n in named]
        for name, it in named.items()
    }
    with suppress(CycleError):
        return [named[name] for name in TopologicalSorter(needs).static_order()]
    return packages


def _is_typescript(path: str) -> bool:
    return path.endswith((*TYPESCRIPT, ".vue", ".svelte"))


def _is_tracked(path: str, project: Project, exact: bool) -> bool:
    """Whether an import finds a tracked file. Unless `exact`, a.js also finds a.ts."""
    stems = (path, f"{path}/index") if exact else (path, f"{path}/index", ENDING.sub("", path))
    endings = [end for end in ENDINGS if not (exact and _is_typescript(end))]
    names = (posixpath.normpath(stem + end) for stem in stems for end in endings)
    return any(name in project.paths for name in names)
