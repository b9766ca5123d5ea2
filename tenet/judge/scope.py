"""Which paths an agent may write."""

import posixpath
import re
from collections.abc import Iterable

from wcmatch import glob

from ..config.models import Agent
from ..errors import ConfigError
from ..languages import MANIFEST

FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.CASE
WILD = re.compile(r"[*?\[{]")


class Patterns:
    """Globs from the repository's root. A folder includes its contents, and `!` excludes."""

    def __init__(self, patterns: Iterable[str]) -> None:
        given = list(patterns)
        self.wanted = [pattern for pattern in given if not pattern.startswith("!")]
        unwanted = [pattern[1:] for pattern in given if pattern.startswith("!")]
        self._wanted = _compile(self.wanted or (["**"] if unwanted else []))
        self._unwanted = _compile(unwanted)

    def __contains__(self, path: str) -> bool:
        return bool(self._wanted.match(path)) and not self._unwanted.match(path)


class Scope:
    """`path in scope` if it is covered by the patterns in scope, and is not read-only."""

    def __init__(self, agent: Agent) -> None:
        limits, workdir = agent.constraints, agent.workspace.workdir
        self.limited = limits.files_in_scope is not None or limits.scope_files is not None
        self.given = [*(limits.files_in_scope or ()), *(limits.scope_files or ())]
        self.given_readonly = [*limits.files_readonly, *limits.readonly]
        try:
            self.writable = Patterns(_rooted(p, workdir) for p in self.given)
            both = (_rooted(p, start) for p in self.given_readonly for start in (workdir, "."))
            self.readonly = Patterns(both)
        except Exception as error:  # wcmatch's errors have no common base
            raise ConfigError(f"{agent.file}: [constraints] has a bad pattern: {error}") from None

    def covers(self, path: str) -> bool:
        return not self.limited or path in self.writable

    def __contains__(self, path: str) -> bool:
        return self.covers(path) and path not in self.readonly

    def names_manifest(self, path: str) -> bool:
        """Whether a pattern names this manifest: `**/package.json` does, and `**` does not."""
        spelled = (p for p in self.writable.wanted if MANIFEST.search(p) or "{" in p)
        return path in Patterns(p for p in spelled if not posixpath.basename(p).startswith("*"))

    def points_into(self, path: str) -> bool:
        """Whether a pattern spells out this path: `src/a/*.py` points into `src`, `**` doesn't."""
        fixed = (WILD.split(pattern)[0].rstrip("/") for pattern in self.writable.wanted)
        return any(start == path or start.startswith(f"{path}/") for start in fixed)


def _rooted(pattern: str, workdir: str) -> str:
    """From the repository's root, with slashes where Windows has backslashes."""
    sign, path = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    path = re.sub(r"\\(?![*?\[\]{}])|(?<=\w)\\(?=\*)", "/", path)
    if not f"{posixpath.normpath(path)}/".startswith(("/", f"{workdir}/")):
        path = f"{workdir}/{path}"
    path = posixpath.normpath(path).lstrip("/")
    return sign + ("**" if path in ("", ".") else path)


def _compile(patterns: list[str]) -> re.Pattern[str]:
    # Escaped too, since web frameworks have folders such as app/[id].
    spellings = [form for pattern in patterns for form in (pattern, glob.escape(pattern))]
    folders = [f"{form}/**" for form in spellings if not form.endswith("*")]
    expressions, _ = glob.translate([*spellings, *folders], flags=FLAGS, limit=20_000)
    return re.compile("|".join(expressions) or "(?!)")
