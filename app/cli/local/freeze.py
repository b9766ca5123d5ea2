"""An eval's files as they are in the checkout now, committed or not, as a commit in the mirror."""

import os
import posixpath
from pathlib import Path

from tenet.config.models import Agent
from tenet.judge.builtin import builtin_of
from tenet.judge.evalfiles import eval_files
from tenet.run.build.groups import SOURCES
from tenet.workspace.capture import TOOL_FOLDERS, store_files
from tenet.workspace.files import is_under
from tenet.workspace.git.attributes import Attributes
from tenet.workspace.git.lfs import pointers
from tenet.workspace.git.mirror import FIXED_DATE, Mirror
from tenet.workspace.git.repository import Entry, nul_split
from tenet.workspace.project import Project

from .checkout import Checkout


def freeze_eval(checkout: Checkout, mirror: Mirror, agent: Agent, base: str) -> str:
    root, committed = checkout.path, mirror.entries(base)
    listed = set(nul_split(checkout.git("ls-files", "-zco", "--exclude-standard")))
    names = {*listed, *_ignored(root, agent, listed), *committed}

    def read(path: str) -> bytes:
        if (root / path).is_file():
            return (root / path).read_bytes()
        return mirror.read(committed[path]) if path in committed else b""

    project = Project(names, read, agent.workspace.workdir)
    files = eval_files(agent, project, builtin_of(agent, project))
    names |= {path for path in files.own if (root / path).is_file()}
    own = sorted(path for path in names if is_under(path, *files.own, *files.hidden))
    here = [p for p in own if _is_file(root, p) and not TOOL_FOLDERS.intersection(p.split("/"))]
    gone = [p for p in own if p in listed and not os.path.lexists(root / p) and p in committed]
    attributes = Attributes.of(mirror, committed)
    lfs = pointers(attributes, {path: committed[path] for path in here if path in committed})
    edited = [
        p for p in here if not (p in lfs and (root / p).is_file() and lfs[p].describes(root / p))
    ]
    entries = attributes.normalized(store_files(mirror, root, edited), committed)
    tree = mirror.tree_with(base, [*entries, *map(Entry.absent, gone)])
    if tree == mirror.tree_of(base):
        return base
    return mirror.commit(tree, base, "The eval, as it was in the checkout", FIXED_DATE)


def _ignored(root: Path, agent: Agent, listed: set[str]) -> list[str]:
    """Files that the agent file names count even where git ignores them, with their helpers."""
    given = (
        agent.eval.script,
        agent.eval.holdout,
        agent.eval.data,
        agent.task.spec,
        agent.context.spec,
        f"{SOURCES}/{agent.name}" if agent.eval.builtin == "checks" else None,
    )
    found = []
    for path in set(filter(None, given)) - listed:
        folder = posixpath.dirname(path)
        alone = folder and not any(is_under(name, folder) for name in listed)
        top = root / (folder if alone else path)
        found += [p.relative_to(root).as_posix() for p in (top, *top.rglob("*")) if p.is_file()]
    return found


def _is_file(root: Path, path: str) -> bool:
    return (root / path).is_symlink() or (root / path).is_file()
