"""Expands a shell line into the package.json scripts and Makefile recipes that it calls."""

import re

from ..workspace.project import Project

# One command of a line: up to `&&` or `;`, outside quotes.
STEP = re.compile(r"""(?:"[^"]*"|'[^']*'|(?<!&)&(?!&)|[^&;])+""")
CALLS_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?:\s+(?:-\S+|run|run-script))*\s+([\w:.-]+)")
RUNS_SCRIPTS = re.compile(r"(?:run-[sp]|npm-run-all)((?:\s+[\w:.-]+)+)")
TARGET = re.compile(r"\bmake\b(?:[ \t]+-\S+)*[ \t]*([\w./-]*)")
RULE = re.compile(r"(?m)^(\w[\w./-]*)[ \t]*:(?!=)(.*)\n((?:\t.*\n?)*)")
BUILDER = re.compile(
    r"(?<![\w./-])(build|compile|tsc(?![^&;]*--noEmit)|tsup|tsdown|rollup|webpack|esbuild|unbuild)"
    r"(?![\w./-])"
)
# An interpreter, with its options.
RUNNER = r"(?:python[\d.]*|bash|sh|node|tsx|ruby|perl|run)(?:\s+--?[a-zA-Z][\w-]*)*\s+"
# The word after an interpreter or at the start of a command, without a leading $VARIABLE/.
PROGRAM = re.compile(
    rf"(?m)(?:\b{RUNNER}|(?:^|[;&|(])[ \t]*@?(?!{RUNNER}))[\"']?(?:\$\{{?\w+\}}?/)?([\w./-]+)"
)
MOST_NESTED = 5  # scripts and recipes that call one another


def scripts_of(project: Project) -> dict[str, str]:
    return {name: str(text) for name, text in project.table("package.json", "scripts").items()}


def expanded(command: str, project: Project) -> str:
    """The line, followed by the scripts and recipes that it leads to."""
    lines = {command: None}
    for _ in range(MOST_NESTED):
        text = "\n".join(lines)
        lines |= dict.fromkeys([*_called_scripts(text, project), *_called_recipes(text, project)])
    return "\n".join(lines)


def builds_itself(command: str, project: Project) -> bool:
    """Whether a shell line builds, directly or through what it calls."""
    return any(map(BUILDER.search, expanded(command, project).splitlines()))


def invoked(command: str, project: Project) -> list[str]:
    """The project's files that a shell line runs."""
    text = expanded(command, project)
    words = PROGRAM.findall(text)
    modules = [word.replace(".", "/") + end for word in words for end in (".py", "/__main__.py")]
    names = [*words, *modules]
    if TARGET.search(text):
        names.append("Makefile")
    return list(dict.fromkeys(project.path(name) for name in names if project.has(name)))


def _called_scripts(text: str, project: Project) -> list[str]:
    names = [*CALLS_SCRIPT.findall(text), *" ".join(RUNS_SCRIPTS.findall(text)).split()]
    scripts = scripts_of(project) if names else {}
    return [scripts.get(prefix + name, "") for name in names for prefix in ("pre", "")]


def _called_recipes(text: str, project: Project) -> list[str]:
    targets, lines = TARGET.findall(text), []
    rules = RULE.findall(project.text("Makefile")) if targets else []
    for number, (name, needs, recipe) in enumerate(rules):
        if name in targets or (number == 0 and "" in targets):
            lines += [recipe, *(f"make {need}" for need in needs.split())]
    return lines
