"""What package.json and the lock file say about a package and its workspace."""

import posixpath
import re
from collections.abc import Iterator

from ...workspace.project import Project
from ..base import EntryPoint
from ..members import member_folders

TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")
JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx")
TYPESCRIPT_SOURCE = re.compile(r"(?<!\.d)\.[cm]?tsx?$")
LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}


def package_manager(project: Project) -> str:
    if (named := declared_manager(project).partition("@")[0]) in LOCKS.values():
        return named
    lock = project.nearest(*LOCKS)
    return LOCKS[posixpath.basename(lock)] if lock else "npm"


def declared_manager(project: Project) -> str:
    """`packageManager`, from the root of the workspace."""
    root = posixpath.join(posixpath.dirname(project.nearest(*LOCKS) or ""), "package.json")
    return str(project.table(root).get("packageManager", ""))


def workspace_root(project: Project) -> Project:
    marker = project.nearest("pnpm-workspace.yaml", "yarn.lock", "package-lock.json")
    return project.at(posixpath.dirname(marker or ""))


def has_typescript(project: Project) -> bool:
    return bool(project.matching(TYPESCRIPT_SOURCE))


def members(project: Project) -> list[str]:
    """The folders of the packages in a workspace whose root is the working folder."""
    declared = project.table("package.json").get("workspaces")
    listed = declared.get("packages") if isinstance(declared, dict) else declared
    block = re.search(r"(?ms)^packages:(.*?)(?=^\w|\Z)", project.text("pnpm-workspace.yaml"))
    words = re.findall(r"[!\w.*@][\w./*@-]*", re.sub("#.*", "", block[1])) if block else listed
    return member_folders(project, "package.json", words)


def program_folders(project: Project) -> list[str]:
    """The package itself and its published members. Nobody installs a private member."""
    manifests = {folder: project.at(folder).table("package.json") for folder in members(project)}
    return [".", *(folder for folder in manifests if not manifests[folder].get("private"))]


def bins_of(project: Project, folder: str = ".") -> Iterator[EntryPoint]:
    manifest = project.at(folder).table("package.json")
    if isinstance(bins := manifest.get("bin"), str):
        bins = {str(manifest.get("name", "cli")).rpartition("/")[2]: bins}
    for name, path in bins.items() if isinstance(bins, dict) else ():
        target = posixpath.normpath(f"{folder}/{path}")
        shell = re.match(r"#!.*\b(ba)?sh\b", project.text(target))
        runner = "bash" if shell else "tsx" if target.endswith(TYPESCRIPT) else "node"
        yield EntryPoint(name, target, runner)
