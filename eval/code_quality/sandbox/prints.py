"""Tells a Python program's real output from leftover debug prints."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .report import QualityFinding
from .syntax import FUNCTIONS, name_of

# scan.mjs is given these too.
PATTERNS = {
    "commands": r"(^|/)(_?(cli|cmd|commands?|console|bin|scripts?|main|__main__)[/.]|\w+_cli\.)",
    "asked_for": r"(?i)verbose|debug|quiet|silent|trace|dry.?run|log",
    "debugging": r"(?i)^\W*(debug|dbg|xxx|(got )?here\W*\d*$)",
    "shows": r"(?i)print|show|display|report|dump|echo|log|warn|usage|help|output|main|debug",
}
COMMAND = re.compile(
    r"(?m)\A#!|^\s*(import|from) (argparse|optparse|getopt|click|typer|docopt|fire|cmd)\b"
    r"|__name__ *== *.__main__|\bsys\.argv\b"
)
DEBUGGERS = ("breakpoint", "set_trace", "ic")


def prints(path: str, text: str, tree: ast.Module, program: bool) -> Iterator[QualityFinding]:
    """Each print, as "debug_prints" or "output". `program` is true for a command-line project."""
    command = bool(COMMAND.search(text) or re.search(PATTERNS["commands"], path))
    for node, above in _names(tree, []):
        name, owner = name_of(node), name_of(getattr(node, "value", None))
        called = getattr(above[-1], "func", None) is node
        is_print = name in ("print", "pprint", "pp") and owner in ("", "builtins", "pprint")
        renames_print = is_print and name == "print" and isinstance(node.ctx, ast.Load)
        if called and is_print:
            kind = "debug_prints" if _is_debug(above, command, program) else "output"
        elif renames_print or (called and name in DEBUGGERS):
            kind = "debug_prints"
        elif name == "write" and owner.strip("_") in ("stdout", "stderr", "os"):
            kind = "output"
        else:
            continue
        yield QualityFinding(path, node.lineno, kind, "debug-print", "debug print")


def _names(
    node: ast.AST, above: list[ast.AST]
) -> Iterator[tuple[ast.Name | ast.Attribute, list[ast.AST]]]:
    """Each name with its enclosing nodes, outermost first."""
    if isinstance(node, (ast.Name, ast.Attribute)):
        yield node, above
    for child in ast.iter_child_nodes(node):
        yield from _names(child, [*above, node])


def _is_debug(above: list[ast.AST], command: bool, program: bool) -> bool:
    call = above[-1]
    tests = " ".join(ast.dump(node.test) for node in above if isinstance(node, ast.If))
    if re.search(PATTERNS["asked_for"], tests):
        return False
    texts = [n.value for n in ast.walk(call) if isinstance(n, ast.Constant)]
    if any(isinstance(text, str) and re.search(PATTERNS["debugging"], text) for text in texts[:2]):
        return True
    functions = [node for node in above if isinstance(node, FUNCTIONS)]
    aimed = any(word.arg == "file" for word in getattr(call, "keywords", ()))
    if command or aimed or any(re.search(PATTERNS["shows"], f.name) for f in functions):
        return False
    # In a program, a function that returns nothing probably exists to print.
    returns = (n for f in functions[-1:] for n in ast.walk(f) if isinstance(n, ast.Return))
    return not (program and functions) or any(node.value for node in returns)
