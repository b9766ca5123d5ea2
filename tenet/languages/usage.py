"""Finds the paths that a project's code, tests and eval mention, to tell if a build is needed."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..workspace.files import is_under, paths_under
from ..workspace.git.mirror import Mirror
from ..workspace.project import Project
from .scripts import expanded

# For `git grep -E`: a quoted path or name, with the word that imports it, if any.
QUOTED = r"""((from|import|require)[ (]*)?["'`][[:alnum:]_@#./-]+["'`]"""
CODE = ("*.js", "*.[cm]js", "*.jsx", "*.ts", "*.[cm]ts", "*.tsx", "*.vue", "*.svelte", "*.py")
SHELL = re.compile(r"(\.(sh|bash)|Makefile)$")
# Code that no test runs, or that names the outputs because it makes them.
NOT_RUN_BY_TESTS = re.compile(
    r"(^|/)(\.[^/]*|docs?|website|examples?|demos?|bench(marks?)?|scripts)/"
    r"|(^|/)(\.[^/]*|[^/]*\.config\.\w+|(build|gulpfile|Gruntfile)\.\w+)$"
)
WORD = re.compile(r"[\w@./-]+")


@dataclass(frozen=True)
class Mention:
    file: str  # for a shell command, a placeholder in the working folder
    text: str
    imported: bool = False

    @property
    def path(self) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.file), self.text))


@dataclass(frozen=True)
class OutputUsage:
    project: Project
    search: Callable[[], list[Mention]]  # slow, so called only if there is a build script
    eval_paths: tuple[str, ...] = ()
    eval_command: str = ""
    guards: Sequence[str] = ()
    made: tuple[str, ...] = ()  # what setup added to the tree, except dependencies
    runs_programs: bool = False  # whether the eval runs the project's entry points

    def of_eval(self) -> Iterable[Mention]:
        """What the eval mentions. That includes the source's mentions, since it may import any."""
        files = paths_under(self.project.paths, *self.eval_paths)
        scripts = [
            self.project.read(p).decode(errors="replace") for p in filter(SHELL.search, files)
        ]
        yield from self._words([self.eval_command, *scripts])
        if files or self.eval_command:
            for it in self._found:
                of_source = not NOT_RUN_BY_TESTS.search(it.file) and not re.search(
                    r"test|spec", it.file
                )
                if of_source or is_under(it.file, *self.eval_paths) or it.file in self.eval_command:
                    yield it

    def of_all(self) -> Iterable[Mention]:
        yield from self.of_eval()
        yield from self._words(self.guards)
        if self.guards:
            yield from (it for it in self._found if not NOT_RUN_BY_TESTS.search(it.file))

    def _words(self, commands: Iterable[str]) -> Iterable[Mention]:
        """The words of shell lines, and of the scripts that the lines call."""
        words = WORD.findall(expanded("\n".join(commands), self.project))
        return [Mention(self.project.path("command"), word) for word in words]

    @cached_property
    def _found(self) -> list[Mention]:
        return self.search()


def search_mentions(mirror: Mirror, tree: str) -> list[Mention]:
    found = mirror.raw("grep", "-zoIE", QUOTED, tree, "--", *CODE, ok=(0, 1))
    lines = re.findall(r"(?m)^\w+:(.*)\0(\w*)[ (]*.(.*).$", found.decode(errors="replace"))
    return [Mention(file, text, bool(verb)) for file, verb, text in dict.fromkeys(lines)]
