"""Setting up a checkout: propose agents, write their files, and try each."""

import os
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tenet.config.load import USAGE_LOGS, AgentFiles, is_config
from tenet.config.models import DEFAULT_MODEL, Agent, Direction
from tenet.config.tables import MAX_BYTES
from tenet.errors import ConfigError, TenetError
from tenet.languages.ci.steps import Steps
from tenet.model.client import check_model
from tenet.night.config import night_table
from tenet.night.planning.plan import NightCost, check_price, night_cost
from tenet.records import Request, Result, StopReason
from tenet.run.context import Listener, Progress
from tenet.run.model_recipe import MOST_USD, RUN_NAME, ModelRecipe
from tenet.run.onboard import MARKS, ProjectRecipe, SuggestedAgent, Survey, survey, with_recipes
from tenet.run.recipe.tried import TriedRecipe
from tenet.stop import Stop
from tenet.store import leases, runs
from tenet.store.ledger import Ledger, cap_month
from tenet.store.runs import RunLog
from tenet.workspace.git.repository import nul_split
from tenet.workspace.project import Project

from .check import Checkup, Health, check, local_recipe
from .context import Local
from .trials import Trials

RUNNING = (Health.READY, Health.INCOMPLETE)  # a night gives these rounds


@dataclass(frozen=True)
class InitReport:
    survey: Survey
    checkups: Mapping[str, Checkup]  # of the offers that apply, by name
    night: NightCost

    @property
    def ready(self) -> list[str]:
        return [name for name, it in self.checkups.items() if it.status is Health.READY]

    @property
    def incomplete(self) -> list[str]:
        return [name for name, it in self.checkups.items() if it.status is Health.INCOMPLETE]

    @property
    def exit_status(self) -> int:
        statuses = {checkup.status for checkup in self.checkups.values()}
        return 2 if Health.MISCONFIGURED in statuses else int(Health.BROKEN in statuses)

    def as_json(self) -> dict[str, Any]:
        offers = self.survey.offers
        return {
            "written": list(self.survey.files),
            "projects": [self._project(each) for each in self.survey.projects],
            "agents": [self._agent(offer) for offer in offers if offer.applies],
            "skipped": [asdict(offer) for offer in offers if not offer.applies],
            "night": asdict(self.night.total) | {"method": self.night.method},
        }

    def _project(self, project: ProjectRecipe) -> dict[str, Any]:
        own = (it for it in self.survey.offers if it.workdir == project.workdir and it.applies)
        checkups, recipe = [self.checkups[offer.name] for offer in own], project.recipe
        doubts = [*dict.fromkeys([*recipe.doubts, *(d for it in checkups for d in it.doubts)])]
        working = [it for it in checkups if it.score is not None]
        return {
            "workdir": project.workdir,
            "ready": bool(working) and not doubts,
            "passing": working[0].passing if working else recipe.passing,
            "doubts": doubts,
            "note": recipe.note,
            "known_language": project.known_language,
            "recipe": recipe.model_dump(mode="json", include=set(Steps.model_fields)),
        }

    def _agent(self, offer: SuggestedAgent) -> dict[str, Any]:
        checkup = self.checkups[offer.name].model_dump(mode="json")
        return asdict(offer) | checkup | asdict(self.night.of(offer.name))


def look(local: Local) -> Project:
    """The files at the commit where runs start, with the checkout's own `.tenet/`."""
    mirror, root = local.mirror, local.checkout.path
    entries = mirror.entries(local.checkout.default(mirror).commit)
    own = {p.relative_to(root).as_posix() for p in root.glob(".tenet/**/*") if p.is_file()}
    own |= _unlisted_logs(local) - entries.keys()

    def read(path: str) -> bytes:
        if path not in own:
            return mirror.read(entries[path])
        with (root / path).open("rb") as file:
            return file.read(MAX_BYTES + 1)

    paths = {*(path for path in entries if not is_config(path)), *own}
    return Project(paths, read, Path.cwd().relative_to(root).as_posix())


def try_recipes(local: Local, project: Project, listener: Listener, stop: Stop) -> Survey:
    def find(agent: Agent) -> TriedRecipe:
        return local_recipe(local, agent, local.base_of(agent).commit, listener, stop, again=True)

    return with_recipes(project, survey(project), find)


def ask_for_recipes(local: Local, project: Project, listener: Listener, stop: Stop) -> Survey:
    """As a run of its own, so that the ledger and the monthly budgets count what it spends."""
    check_model(local.settings, DEFAULT_MODEL)
    base, repository_id = local.checkout.default(local.mirror).commit, local.repository_id
    with leases.hold(local.store, repository_id, RUN_NAME, stop) as lease:
        with lease.write() as session:
            log = RunLog(lease, runs.create(session, repository_id, Request(agent=RUN_NAME)).id)
            cap_month(session, repository_id, night_table(local.files.defaults).month_budget_usd)
        ledger = Ledger(lease, log.run_id, MOST_USD)
        asker = ModelRecipe(
            local.mirror, local.host, ledger, base, lambda text: listener(Progress(text))
        )
        try:
            with stop.allowed():
                return with_recipes(project, survey(project), asker.replacing)
        finally:
            log.finish(_asked(base, ledger.spent()))


def _asked(base: str, cost_usd: float) -> Result:
    return Result(
        agent=RUN_NAME,
        metric="",
        direction=Direction.MAXIMIZE,
        stop_reason=StopReason.ROUNDS,
        message="`tenet init --with-model` asked for the recipe.",
        base=base,
        head=base,
        cost_usd=cost_usd,
    )


def _unlisted_logs(local: Local) -> set[str]:
    """A usage log is data, which git often ignores. Runs read it from the checkout."""
    root, listed = local.checkout.path, nul_split(local.checkout.git("ls-files", "-z"))
    folders = {".", *(posixpath.dirname(p) for p in listed if posixpath.basename(p) in MARKS)}
    places = {posixpath.normpath(posixpath.join(f, name)) for f in folders for name in USAGE_LOGS}
    return {path for path in places if (root / path).is_file()}


def write(local: Local, files: Mapping[str, str]) -> None:
    root = local.checkout.path
    for name, text in files.items():
        if not (path := root / name).parent.resolve().is_relative_to(root.resolve()):
            raise ConfigError(f"{name} would be outside this checkout. Remove the link on its way.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            place = os.path.relpath(error.filename or path, root)
            raise TenetError(f"{name} was not written: {place}: {error.strerror}.") from None
    local.files = AgentFiles.in_folder(root)


def try_agents(
    local: Local, found: Survey, listener: Listener, stop: Stop, show: Callable[[Checkup], None]
) -> Mapping[str, Checkup]:
    names = [offer.name for offer in found.offers if offer.applies]
    suite_seconds = max(project.recipe.seconds for project in found.projects)
    trials = Trials(local, names, listener, suite_seconds)
    return trials.run(partial(_try_agent, local, found), stop, show)


def _try_agent(local: Local, found: Survey, name: str, listener: Listener, stop: Stop) -> Checkup:
    """A recipe that was just written counts as the user's own, so its doubts are added here."""
    offer = next(it for it in found.offers if it.applies and it.name == name)
    recipes = [it.recipe for it in found.projects if it.workdir == offer.workdir]
    checkup = check(local, name, listener, stop).doubting(recipes[0].doubts)
    try:
        if checkup.status in RUNNING:
            check_price(local.files.load(name).agent, local.settings)
    except TenetError as error:
        return checkup.replace(status=Health.MISCONFIGURED, message=str(error))
    return checkup


def report(local: Local, found: Survey, checkups: Mapping[str, Checkup]) -> InitReport:
    idle = [name for name, checkup in checkups.items() if checkup.status not in RUNNING]
    repository_id = local.repository_id
    with local.store.read() as session:
        return InitReport(found, checkups, night_cost(session, repository_id, local.files, idle))
