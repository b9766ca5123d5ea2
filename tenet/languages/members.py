"""The folders of a workspace's members, which npm, pnpm, uv and Cargo all list as patterns."""

import posixpath
import re

from wcmatch import glob

from ..workspace.project import Project


def member_folders(
    project: Project, manifest: str, patterns: object, excluded: object = None
) -> list[str]:
    """The folders below the working one that have this manifest. A `!` negates a pattern."""
    words = [*_words(patterns), *(f"!{word}" for word in _words(excluded))]
    wanted = [re.sub(r"^(!?)\./", r"\1", word).rstrip("/") for word in words]
    files = project.matching(re.compile(rf"(^|/){re.escape(manifest)}$")) if wanted else []
    folders = list(filter(None, map(posixpath.dirname, files)))
    return glob.globfilter(folders, wanted, flags=glob.GLOBSTAR | glob.NEGATE)


def _words(value: object) -> list[str]:
    return [*map(str, value)] if isinstance(value, list) else []
