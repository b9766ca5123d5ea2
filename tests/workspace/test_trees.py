"""Any tree as a thin layer over any other."""

import random

from tenet.workspace.files import parents, remove_tree
from tenet.workspace.git.mirror import Mirror
from tenet.workspace.git.repository import LINK, SUBMODULE, Entry
from tenet.workspace.sandbox.base import SandboxSpec
from tenet.workspace.sandbox.bubblewrap import Bubblewrap
from tenet.workspace.sandbox.session import Session
from tenet.workspace.sandbox.toolchain import Toolchain
from tenet.workspace.views import PinnedFiles, Trees

# Plumbing, which takes a file that the index knows no time and size of for a changed one.
CLEAN = "git diff-index --ignore-submodules --exit-code HEAD && git status -s && git write-tree"


def any_tree(mirror, dice):
    empty = mirror.commit(mirror.git("mktree"), None, "Empty")
    paths = {"/".join(dice.choices("ab", k=dice.randint(1, 3))) for _ in range(4)}
    entries = [
        Entry(
            path, mode, empty if mode == SUBMODULE else mirror.new_blob(dice.choice([b"a", b"b"]))
        )
        for path in sorted(paths)
        if paths.isdisjoint(parents(path))
        for mode in dice.choices(["100644", "100755", LINK, SUBMODULE], [5, 2, 2, 1])
    ]
    return mirror.tree_with(empty, entries)


def test_a_view_is_its_tree_to_tenet_and_to_git(tmp_path):
    dice = random.Random(1)
    for turn in range(4):
        mirror = Mirror(tmp_path, str(turn))
        sandbox = Bubblewrap(mirror.folder, Toolchain.find(tmp_path))
        trees, last = Trees(mirror, any_tree(mirror, dice), PinnedFiles(""), "", sandbox), None
        for number in range(5):
            view = trees.view(tree := any_tree(mirror, dice), mirror.folder / str(number))
            assert view.files == mirror.entries(tree)
            assert view.folders == {folder for path in view.files for folder in parents(path)}
            if last:
                asked = mirror.changes(f"{last.tree}^{{tree}}", tree)  # of git, as it is no id
                assert mirror.changes(last.tree, tree) == asked
                assert set(view.changes_from(last)) == {
                    Entry(e.path, e.mode, e.blob) for e in asked
                }
            (view.layers[0] / "home").mkdir()
            with Session.open(
                sandbox, SandboxSpec(view.layers, {"PATH": "/usr/bin:/bin"})
            ) as session:
                assert session.run(CLEAN, 30).text == tree
            last = view
    remove_tree(tmp_path)
