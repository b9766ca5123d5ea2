"""From a repository's files to the agents that suit it. Nothing here writes anything."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, product

import tomli_w

from ..config.load import AGENTS, DEFAULTS, OFFERED, AgentFiles, is_config
from ..config.models import Agent
from ..errors import ConfigError
from ..judge.builtin import Proposal, Setting, kind_of
from ..languages import LANGUAGES, SUFFIXES
from ..text import render
from ..workspace.files import is_under, parents
from ..workspace.project import Project
from .recipe.tried import NO_RECIPE, TriedRecipe
from .recipe.writing import toml_tables, toml_text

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
class ProjectRecipe:
    """One project of the repository, and where its recipe belongs."""

    workdir: str
    recipe: TriedRecipe
    known_language: bool
    file: str
    to_add: str  # the recipe as TOML, where it belongs in a file that exists already


@dataclass(frozen=True)
class Survey:
    offers: tuple[SuggestedAgent, ...]
    files: Mapping[str, str]  # to be added; the repository has none of them
    projects: tuple[ProjectRecipe, ...]


def survey(project: Project, recipes: Mapping[str, TriedRecipe] | None = None) -> Survey:
    """`project.workdir` is where to start looking. Its paths include what `.tenet/` has.

    The recipe of a repository's only project goes into config.toml, and others into agents' files.
    """
    existing = AgentFiles({p: project.read(p) for p in project.paths if is_config(p)})
    present, taken = _present(existing), {name.lower() for name in existing.names}
    folders, has_defaults = project_folders(project), DEFAULTS in project.paths
    found = {folder: (recipes or {}).get(folder, NO_RECIPE) for folder in folders}
    shared = folders == ["."]
    files = {} if has_defaults else {DEFAULTS: _config_file(found["."] if shared else NO_RECIPE)}
    offers = []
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
            own = NO_RECIPE if shared else found[folder]
            files[offer.file] = _agent_file(offer, proposal, has_defaults, own)
    projects = (_placed(replace(project, workdir=f), found[f], shared, offers) for f in folders)
    return Survey(tuple(offers), files, tuple(projects))


def with_recipes(project: Project, found: Survey, find: Callable[[Agent], TriedRecipe]) -> Survey:
    """The survey again, with the recipe that `find` gives for each project."""
    defaults = project.read(DEFAULTS) if DEFAULTS in project.paths else b""
    recipes = {}
    for folder in (each.workdir for each in found.projects):
        with suppress(ConfigError):  # trying the agents reports it
            recipes[folder] = find(_first_agent(found, folder, defaults))
    return survey(project, recipes)


def _first_agent(found: Survey, folder: str, defaults: bytes) -> Agent:
    """The new agent that will be tried first, which can then reuse the results. Or a stand-in."""
    new = (it.file for it in found.offers if it.workdir == folder and it.file in found.files)
    path = next(new, f"{AGENTS}/recipe.toml")
    stand_in = {"agent": {"direction": "maximize"}, "eval": {"command": "true"}}
    text = found.files.get(path) or tomli_w.dumps(stand_in | {"workspace": {"workdir": folder}})
    return AgentFiles({DEFAULTS: defaults, path: text.encode()}).load(path).agent


def _placed(
    project: Project, recipe: TriedRecipe, shared: bool, offers: list[SuggestedAgent]
) -> ProjectRecipe:
    own = [it for it in offers if it.workdir == project.workdir and it.applies]
    written = DEFAULTS not in project.paths if shared else any(not it.exists for it in own)
    file = DEFAULTS if shared else own[0].file if own else f"{AGENTS}/NAME.toml"
    code = (p for p in project.paths if p.endswith(SUFFIXES) and not ASIDE.search(p))
    known = project.has(*MARKS) or any(code)
    return ProjectRecipe(project.workdir, recipe, known, file, "" if written else toml_text(recipe))


def _config_file(recipe: TriedRecipe) -> str:
    return _rendered("init/config.toml", recipe)


def _rendered(template: str, recipe: TriedRecipe, **values: object) -> str:
    text = render(template, recipe=recipe, lines=toml_tables(recipe), **values) + "\n"
    return text.encode(errors="replace").decode()  # a file's name need not be UTF-8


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


def _agent_file(
    offer: SuggestedAgent, proposal: Proposal, has_defaults: bool, recipe: TriedRecipe
) -> str:
    # The user's config.toml may name another folder, so with one, even the root is written out.
    folder = Setting(offer.workdir, "The project's folder. Other paths here start from it.")
    tables = {
        "eval": {"builtin": Setting(offer.builtin), **proposal.options},
        "constraints": proposal.constraints,
        "workspace": {"workdir": folder} if offer.workdir != "." or has_defaults else {},
    }
    stub = AgentFiles({offer.file: f'[eval]\nbuiltin = "{offer.builtin}"'.encode()})
    about = stub.load(offer.name).agent.agent
    return _rendered("init/agent.toml", recipe, about=about, tables=tables, toml=tomli_w.dumps)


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
