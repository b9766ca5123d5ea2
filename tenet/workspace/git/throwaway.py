"""The git repository that a sandbox sees, in its tree and in each submodule."""

from pathlib import Path

from .attributes import ONLY_LINE_ENDINGS

GIT_CONFIG = """[core]
repositoryformatversion = 0
checkStat = minimal
trustctime = false
[user]
name = Tenet
email = tenet@localhost
"""


def init_throwaway(work: Path, head: str) -> None:
    for name in ("refs/heads", "refs/tags", "info"):
        (work / ".git" / name).mkdir(parents=True)
    (work / ".git/HEAD").write_text(f"{head}\n")
    (work / ".git/config").write_text(GIT_CONFIG)
    (work / ".git/info/attributes").write_text(f"{ONLY_LINE_ENDINGS}* -filter\n")
