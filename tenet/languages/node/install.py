"""Installing a Node project's dependencies with npm, pnpm or Yarn."""

import posixpath
import re
import shlex

from ...workspace.project import Project
from ..base import LockFile
from .packages import LOCKS, declared_manager, package_manager

INSTALL_TSX = "command -v tsx || npm install -g tsx@4"
# The pnpm for each lock file version. A newer pnpm may reject the file or the project's Node.
PNPM_FOR_LOCK = {"5": "pnpm@7", "6": "pnpm@8", "9": "pnpm@10"}
TARBALL = r"/((?:@[^/]+/)?[^/]+)/-/(?:@[^/]+/)?([^/]+\.tgz.*)"


def install_dependencies(project: Project, locked: bool) -> list[str]:
    manifest = project.table("package.json")
    needs = any(manifest.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
    if not (needs or (manifest and project.nearest("pnpm-workspace.yaml"))):
        return []
    manager = package_manager(project)
    lock = project.nearest(*(name for name in LOCKS if LOCKS[name] == manager))
    there = f"cd {folder} && " if (folder := posixpath.dirname(lock or "")) else ""
    if manager == "npm":
        return [there + ("npm ci" if lock and locked else "npm install")]
    package = _manager_package(project, project.text(lock) if lock else "")
    frozen = " --immutable" if package.startswith("@yarnpkg") else " --frozen-lockfile"
    install = f"{manager} install{frozen if lock and locked else ''}"
    return [f"npm install -g {shlex.quote(package)}", there + install]


def lock_file(project: Project) -> LockFile | None:
    manager = package_manager(project)
    names = ["npm-shrinkwrap.json"] * (manager == "npm") + [n for n in LOCKS if LOCKS[n] == manager]
    if not (name := next(filter(project.has, names), None)):
        return None
    host = "registry.npmjs.org"
    if manager == "npm":
        # The file keeps its form, whatever this machine's settings say.
        text = project.text(name)
        omit = '"integrity":' in text and not re.search(r'"resolved": *"[^"]*/-/', text)
        command = "npm install --package-lock-only --ignore-scripts"
        command += f" --omit-lockfile-registry-resolved={str(omit).lower()}"
    else:
        package = _manager_package(project, project.text(name))
        if manager == "pnpm":
            options = "--lockfile-only --ignore-scripts"
        elif package.startswith("@yarnpkg"):
            options = "--mode=update-lockfile"
        else:
            options, host = "--ignore-scripts --ignore-engines", "registry.yarnpkg.com"
        command = (
            f"npm install -g --ignore-scripts {shlex.quote(package)} && {manager} install {options}"
        )
    return LockFile(name, command, public_urls=((TARBALL, rf"https://{host}/\1/-/\2"),))


def _manager_package(project: Project, lock: str) -> str:
    manager, version = package_manager(project), declared_manager(project).partition("@")[2]
    version = version.partition("+")[0]
    if manager == "yarn":
        # Yarn 2 and later are published under another name.
        modern = not version.startswith("1.") if version else "\n__metadata:" in lock
        return f"@yarnpkg/cli-dist@{version or 4}" if modern else f"yarn@{version or 1}"
    written = re.match(r"lockfileVersion:\W*(\d+)", lock)
    return (
        f"pnpm@{version}" if version else PNPM_FOR_LOCK.get(written[1] if written else "9", "pnpm")
    )
