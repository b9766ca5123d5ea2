"""Reads the `session.install` and `session.run` calls of a noxfile, without running it."""

import ast
import shlex
from collections.abc import Iterator

from ...workspace.project import Project
from .documents import UnreadableCi, limited_text
from .shell import CiCommand, option
from .steps import Role

Values = dict[str, ast.expr]
MOST_WORDS = 200


def nox(arguments: list[str], call: CiCommand, project: Project) -> list[CiCommand]:
    try:
        module = ast.parse(limited_text(project, "noxfile.py"))
    except (SyntaxError, ValueError, MemoryError) as error:
        raise UnreadableCi("noxfile.py is not valid Python") from error
    values = _assigned(module.body)
    sessions = {
        name: node
        for node in module.body
        if isinstance(node, ast.FunctionDef) and (name := _session_name(node))
    }
    named = (
        option(arguments, "-s", "-e", "--session", "--sessions")
        or call.env.get("NOXSESSION", "").split()
    )
    if named:
        named += [word for word in arguments if word in sessions]
    elif default := values.get("nox.options.sessions"):
        named = _words(default, values)
    found: list[CiCommand] = []
    for name, node in sessions.items():
        if not named or any(it == name or it.startswith((f"{name}-3", f"{name}(")) for it in named):
            task = call.task(name, f"{project.path('noxfile.py')}, session {name}")
            found += _commands(node.body, task, values | _assigned(node.body))
    if not found:
        raise UnreadableCi("its nox session could not be read")
    return found


def _session_name(function: ast.FunctionDef) -> str:
    for decorator in function.decorator_list:
        if ast.unparse(decorator).partition("(")[0].endswith("session"):
            names = (k.value for k in getattr(decorator, "keywords", ()) if k.arg == "name")
            return next(
                (str(it.value) for it in names if isinstance(it, ast.Constant)), function.name
            )
    return ""


def _assigned(body: list[ast.stmt]) -> Values:
    return {
        ast.unparse(node.targets[0]): node.value for node in body if isinstance(node, ast.Assign)
    }


def _commands(body: list[ast.stmt], task: CiCommand, values: Values) -> Iterator[CiCommand]:
    for node in body:
        if isinstance(node, ast.With | ast.Try):
            yield from _commands(node.body, task, values)
        elif isinstance(node, ast.If):  # a branch is usually for arguments or for a special case
            plain = node.body if ast.unparse(node.test).startswith("not ") else node.orelse
            yield from _commands(plain, task, values)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
            if method in ("install", "run", "run_install", "run_always"):
                yield _command(call, ["uv", "pip", "install"] * (method == "install"), task, values)


def _command(call: ast.Call, start: list[str], task: CiCommand, values: Values) -> CiCommand:
    try:
        line = shlex.join([*start, *_words(ast.List(call.args), values)])
    except UnreadableCi as error:
        text = ast.unparse(call)
        runs_tests = not start and "'pytest'" in text and task.label in ("test", "tests")
        return task.running(text, Role.TEST if runs_tests else None).left_out(str(error))
    for env in (each.value for each in call.keywords if each.arg == "env"):
        pairs = zip(env.keys, env.values, strict=True) if isinstance(env, ast.Dict) else ()
        constant = (
            (k, v) for k, v in pairs if isinstance(k, ast.Constant) and isinstance(v, ast.Constant)
        )
        task = task.with_env({str(key.value): str(value.value) for key, value in constant})
    return task.running(line)


def _words(root: ast.expr, values: Values) -> list[str]:
    found: list[str] = []
    waiting = [root]
    for _ in range(MOST_WORDS):
        match waiting.pop() if waiting else None:
            case None:
                return found
            case ast.Constant(value):
                found.append(str(value))
            case ast.List(parts) | ast.Tuple(parts):
                waiting += reversed(parts)
            case ast.Starred(part) | ast.BoolOp(ast.Or(), [*_, part]) | ast.IfExp(orelse=part):
                waiting.append(part)
            case ast.Name(name) if name in values:
                waiting.append(values[name])
            case ast.Call(ast.Attribute(attr="dependency_groups"), [_, *groups]):
                found += [f"--group={it.value!s}" for it in groups if isinstance(it, ast.Constant)]
            case ast.Attribute(attr="posargs"):
                pass
            case _:
                break
    raise UnreadableCi("its arguments are computed when nox runs")
