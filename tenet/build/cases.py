"""The checks in one test file: their names from its source, and their results from its runner."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from xml.etree import ElementTree

from ..judge.output.scores import COLOUR
from ..judge.suites import Status

TITLE = re.compile(
    r"""(?m)^\s*(?:await\s+)?(?:it|test)(?:\.concurrent)?\(\s*(['"`])((?:\\.|(?!\1)[^\\\n])+)\1\s*,"""
)
BLOCK_COMMENT = re.compile(r"(?ms)^\s*/\*.*?(?:\*/|\Z)")
PRINTED_FAILURE = re.compile(
    r"(?m)^\s*(?:not ok \d+ (?:- )?(?P<tap>.*)|(?:FAIL|ERROR): (?P<unittest>\w+) \(.*)\n"
    r"(?P<detail>(?:(?!\s*(?:(?:not )?ok \d|# |1\.\.\d|={20}|Ran \d)).*\n){0,80})"
)
NOISE = re.compile(
    r"(?m)^\s*(?:at .*|-{3,}|\.{3}|(?:duration_ms|failureType|location|type|Snapshots|Time): .*"
    r"|Ran all test suites.*|Test results written to: .*)\n"
)


def names_in(path: str, source: str) -> list[str]:
    """Read, not run: a file that can't be loaded yet has as many checks as it will have later.

    Raises SyntaxError for broken Python.
    """
    if path.endswith(".py"):
        body = ast.parse(source, path).body
        inner = [node for each in body if isinstance(each, ast.ClassDef) for node in each.body]
        defined = [
            n for n in (*body, *inner) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)
        ]
        names = [node.name for node in defined if node.name.startswith("test")]
    else:
        titles = TITLE.findall(BLOCK_COMMENT.sub("", source))
        literal = (title for quote, title in titles if quote != "`" or "${" not in title)
        names = [re.sub(r"""\\(['"`\\])""", r"\1", title) for title in literal]
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Report:
    """What a runner said about one file."""

    statuses: Mapping[str, Status]
    details: Mapping[str, str]
    output: str

    def faults(self, names: list[str]) -> dict[str, str]:
        """Why each check fails. One that is skipped or never ran fails too."""
        ran: dict[str | None, list[Status]] = {}
        for reported, status in self.statuses.items():
            ran.setdefault(_owner(reported, names), []).append(status)
        said = {_owner(reported, names): tidy(text) for reported, text in self.details.items()}
        # Of a file that did not load, node:test says only that it failed; its output says why.
        rest = "" if "ERR_TEST_FAILURE" in said.get(None, "") else said.get(None)
        faults = {
            name: said.get(name) or _absence(ran.get(name), rest or tidy(self.output))
            for name in names
            if set(ran.get(name, ())) != {Status.PASSED}
        }
        # A hook, or a test with a computed name, fails under no check's name.
        if not faults and {Status.FAILED, Status.UNCOLLECTED} & set(ran.get(None, ())):
            return {names[-1]: f"Something else in its file fails: {rest or tidy(self.output)}"}
        return faults


def details(output: str, junit: bytes, jest: bytes) -> dict[str, str]:
    with suppress(ElementTree.ParseError, ValueError, LookupError, TypeError, RecursionError):
        if found := dict([*_junit(junit), *_jest(jest)]):
            return found
    printed = PRINTED_FAILURE.finditer(f"{output}\n")
    return {found["tap"] or found["unittest"] or "": found["detail"] for found in printed}


def tidy(text: str) -> str:
    lines = NOISE.sub("", f"{COLOUR.sub('', text)}\n").splitlines()
    return "\n".join(line.rstrip() for line in lines if line.strip()).strip()


def _absence(statuses: list[Status] | None, output: str) -> str:
    if statuses is None:
        return f"It did not run: {output}"
    return output if Status.FAILED in statuses else "It was skipped."


def _owner(reported: str, names: list[str]) -> str | None:
    """Runners put suites before a name, and parameters or a count after it."""
    spellings = (reported, re.sub(r"(\[.*\])?( \(\d+\))?$", "", reported, flags=re.S))
    for ending in map(_plain, spellings):
        fits = [n for n in names if ending == _plain(n) or ending.endswith(_endings(n))]
        if fits:
            return max(fits, key=len)
    return None


def _endings(name: str) -> tuple[str, str]:
    return f" {_plain(name)}", f".{_plain(name)}"


def _plain(name: str) -> str:
    """TAP escapes or drops these."""
    return " ".join(re.sub(r"[#\\]", "", name).split())


def _junit(report: bytes) -> Iterator[tuple[str, str]]:
    for case in ElementTree.fromstring(report).iter("testcase") if report else ():
        for mark in (child for child in case if child.tag in ("failure", "error")):
            errors = re.findall(r"(?m)^E +(.*)", mark.text or "")
            yield case.get("name", ""), "\n".join(errors) or mark.get("message", "")


def _jest(report: bytes) -> Iterator[tuple[str, str]]:
    for file in json.loads(report)["testResults"] if report else ():
        for test in file["assertionResults"]:
            if messages := test.get("failureMessages"):
                yield test["title"], "\n".join(messages)
