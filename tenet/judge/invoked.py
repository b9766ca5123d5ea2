"""The project's files that a shell line runs, also by way of package.json or a Makefile."""

import re

from ..workspace.project import Project

# An interpreter, with its options.
RUNNER = r"(?:python[\d.]*|bash|sh|node|tsx|ruby|perl|run)(?:\s+--?[a-zA-Z][\w-]*)*\s+"
# What follows one, or starts a command; without a leading $VARIABLE/.
PROGRAM = re.compile(
    rf"(?m)(?:\b{RUNNER}|(?:^|[;&|(])[ \t]*@?(?!{RUNNER}))[\"']?(?:\$\{{?\w+\}}?/)?([\w./-]+)"
)
SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn)(?:\s+(?:-\S+|run|run-script))*\s+([\w:-]+)")
TARGET = re.compile(r"\bmake\b(?:[ \t]+-\S+)*[ \t]*([\w./-]*)")
RULE = re.compile(r"(?m)^(\w[\w./-]*)[ \t]*:(?!=)(.*)\n((?:\t.*\n?)*)")
DEPTH = 4  # scripts and recipes that call one another


def invoked(command: str, project: Project) -> list[str]:
    text = _expanded(command, project)
    words = PROGRAM.findall(text)
    modules = [word.replace(".", "/") + end for word in words for end in (".py", "/__main__.py")]
    names = [*words, *modules]
    if TARGET.search(text):
        names.append("Makefile")
    return list(dict.fromkeys(project.path(name) for name in names if project.has(name)))


def _expanded(command: str, project: Project) -> str:
    """The line, followed by the scripts and recipes that it leads to."""
    lines = {command: None}
    for _ in range(DEPTH):
        text = "\n".join(lines)
        if names := SCRIPT.findall(text):
            scripts = project.table("package.json", "scripts")
            lines |= {str(scripts.get(name, "")): None for name in names}
        if targets := TARGET.findall(text):
            rules = RULE.findall(project.text("Makefile"))
            for number, (name, needs, recipe) in enumerate(rules):
                if name in targets or (number == 0 and "" in targets):
                    lines |= dict.fromkeys([recipe, *(f"make {need}" for need in needs.split())])
    return "\n".join(lines)
