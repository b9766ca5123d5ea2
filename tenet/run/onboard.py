"""From a repository's files to the agents that suit it. Nothing here runs or writes anything."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count, product

import tomli_w

from ..config.load import AGENTS, DEFAULTS, OFFERED, AgentFiles, is_config
from ..errors import ConfigError
from ..judge.builtin import Proposal, Setting, kind_of
from ..languages import LANGUAGES, SUFFIXES
from ..text import render
from ..workspace.files import is_under, parents
from ..workspace.project import Project

MARKS = {name for language in LANGUAGES for name in language.project_files}
ASIDE = re.compile(
    r"(^|/)(\.[^/]+|node_modules|_?vendor|third_party|tests?|e2e|(__)?fixtures(__)?|docs?|website"
    r"|examples?|samples?|demos?|bench(marks?)?|templates?)(/|$)"
)


@dataclass(frozen=True)
class SuggestedAgent:
    """One built-in, for one project of the repository."""

    name: str
    builtin: str
    workdir: str
    exists: bool = False  # whether the repository has this agent already
    why_not: str = ""
    remedy: str = ""

    @property
    def applies(self) -> bool:
        return not self.why_not

    @property
    def file(self) -> str:
        return f"{AGENTS}/{self.name}.toml"


@dataclass(frozen=True)
class Survey:
    offers: tuple[SuggestedAgent, ...]
    files: Mapping[str, str]  # to be added; the repository has none of them


def survey(project: Project) -> Survey:
    """`project.workdir` is where to start looking. Its paths include what `.tenet/` has."""
    existing = AgentFiles({p: project.read(p) for p in project.paths if is_config(p)})
    present, taken = _present(existing), {name.lower() for name in existing.names}
    has_defaults = DEFAULTS in project.paths
    files = {} if has_defaults else {DEFAULTS: render("init/config.toml") + "\n"}
    folders, offers = project_folders(project), []
    for folder, builtin in product(folders, OFFERED):
        if name := present.get((builtin, folder)) or present.get((builtin, "")):
            offers.append(SuggestedAgent(name, builtin, folder, exists=True))
            continue
        name = next(n for n in _names(builtin, folder, len(folders) > 1) if n not in taken)
        proposal = kind_of(builtin).propose(replace(project, workdir=folder))
        offer = SuggestedAgent(
            name, builtin, folder, why_not=proposal.why_not, remedy=proposal.remedy
        )
        offers.append(offer)
        if offer.applies:
            taken.add(name)
            files[offer.file] = _agent_file(offer, proposal, has_defaults)
    return Survey(tuple(offers), files)


def _present(files: AgentFiles) -> dict[tuple[str, str], str]:
    """The names of the agents that are there, by built-in and working folder."""
    present = {}
    for name in files.names:
        try:
            agent = files.load(name).agent
            present[agent.eval.builtin or name, agent.workspace.workdir] = name
        except ConfigError:
            present[name.lower(), ""] = name  # so that a broken agent is not suggested again
    return present


def _names(builtin: str, folder: str, several: bool) -> Iterator[str]:
    slug = "-".join(re.findall(r"[a-z0-9]+", folder.lower()))[:60].strip("-") or "root"
    if not several:
        yield builtin
    yield f"{builtin}-{slug}"
    yield from (f"{builtin}-{slug}-{number}" for number in count(2))


def _agent_file(offer: SuggestedAgent, proposal: Proposal, has_defaults: bool) -> str:
    # The user's config.toml may name another folder, so with one, even the root is written out.
    folder = Setting(offer.workdir, "The project's folder. Other paths here start from it.")
    tables = {
        "eval": {"builtin": Setting(offer.builtin), **proposal.options},
        "constraints": proposal.constraints,
        "workspace": {"workdir": folder} if offer.workdir != "." or has_defaults else {},
    }
    stub = AgentFiles({offer.file: f'[eval]\nbuiltin = "{offer.builtin}"'.encode()})
    about = stub.load(offer.name).agent.agent
    text = render("init/agent.toml", about=about, tables=tables, toml=tomli_w.dumps) + "\n"
    return text.encode(errors="replace").decode()  # a file's name need not be UTF-8


def project_folders(project: Project) -> list[str]:
    """The project around the working folder, or else the outermost ones below it."""
    marked = {posixpath.dirname(p) or "." for p in project.paths if posixpath.basename(p) in MARKS}
    here = project.workdir
    around = [f for f in (".", *parents(here), here) if f in marked and not ASIDE.search(f)]
    if around and around[-1] != ".":
        return around[-1:]
    inner = {f for f in marked - {"."} if not ASIDE.search(f)}
    outermost = sorted(f for f in inner if inner.isdisjoint(parents(f)))
    if around and _is_project(replace(project, workdir="."), outermost):
        return ["."]
    return [f for f in outermost if is_under(f, here)] or outermost or ["."]


def _is_project(root: Project, inner: list[str]) -> bool:
    """A manifest at the root may be there only for hooks and formatters."""
    if any(language.is_workspace_root(root) for language in LANGUAGES):
        return True
    code = (path for path in root.paths if path.endswith(SUFFIXES) and ".config." not in path)
    return any(not ASIDE.search(path) and not is_under(path, *inner) for path in code)
