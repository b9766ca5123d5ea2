"""A run in a developer's checkout: find the agent and its base, then call the shared pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

from tenet.config.load import AgentFiles, Loaded
from tenet.errors import ConfigError, TenetError
from tenet.github.client import repeatable_with_waits
from tenet.github.writes.replies import ReplyTarget
from tenet.model.client import check_model
from tenet.night.config import night_table
from tenet.night.guidance import guidance_for
from tenet.publish import ci_hold
from tenet.publish.destination import BaseCommit
from tenet.publish.pipeline import Pipeline
from tenet.publish.publisher import Publisher
from tenet.publish.pull_request import Publication, report
from tenet.publish.pull_text import PullText, pull_text
from tenet.records import Request, Result, StopReason
from tenet.run.build.placing import commit_files, suite_of
from tenet.run.context import Event, Listener, Note, Progress, RoundFinished
from tenet.run.spec.planner import SpecPlanner
from tenet.run.speed.agent import speed_agent
from tenet.run.speed.planner import SpeedPlanner
from tenet.stop import Stop
from tenet.store import leases, runs
from tenet.store.ledger import cap_month
from tenet.store.runs import RunLog
from tenet.text import render
from tenet.workspace.git.authorship import PLACEHOLDER

from .build import has_checks, record_learnings, save_checks
from .context import Local
from .destination import LocalDestination
from .freeze import freeze_eval
from .github import PartlyRefused
from .speed import SpeedTarget

NO_IDENTITY = f"git has no user.name and user.email here, so the commits are by {PLACEHOLDER}."


@dataclass(frozen=True)
class Finished:
    result: Result
    pull_request: str | None = None  # its URL
    error: TenetError | None = None  # why it could not be published
    text: PullText | None = None  # of the pull request that it has, or would have


@dataclass(frozen=True)
class LocalRunner:
    local: Local
    listener: Listener
    stop: Stop
    run_id: int | None = None  # where a night has made the run's row

    def run(self, request: Request, checks_only: bool = False) -> Finished:
        """Leaves a confirmed gain on a local branch, and with `--pr` in a pull request."""
        return self._build(request, checks_only) if request.from_spec else self._improve(request)

    def speed(self, request: Request, target: SpeedTarget) -> Finished:
        """Like `run`, with an agent that is written into no file."""
        local, defaults = self.local, self.local.files.defaults
        if target.command:
            return self._run_agent(request, target.command_agent(local, request))
        stand_in = speed_agent(request.agent, defaults, {})
        self._check_model(stand_in)
        with self._pipeline(request, local.base_of(stand_in.agent)) as run:
            branch, base = run.branch(request.agent), run.base.commit
            planner = SpeedPlanner(run.log, local.mirror, local.host, request, base, defaults)
            planner = replace(planner, workdir=target.workdir, function=target.function)
            if isinstance(written := planner.prepare(self.listener, self.stop), Result):
                return self._publish(run, written)
            evals = commit_files(local.mirror, base, written.files)
            run.plan(written.loaded, evals, branch, *written.notes)
            return self._publish(run, self._play(run))

    @cached_property
    def _destination(self) -> LocalDestination:
        return LocalDestination(self.local)

    def _improve(self, request: Request) -> Finished:
        return self._run_agent(request, self.local.files.load(request.agent))

    def _run_agent(self, request: Request, loaded: Loaded) -> Finished:
        base = self.local.base_of(loaded.agent)
        evals = self._freeze_eval(loaded, base)
        if not loaded.agent.coder.command:
            self._check_model(loaded)
        with self._pipeline(request.replace(agent=loaded.agent.name), base) as run:
            run.plan(loaded, evals, run.branch(loaded.agent.name))
            return self._publish(run, self._play(run))

    def _check_model(self, loaded: Loaded) -> None:
        """A misspelt `[coder]` is a likely reason to be asked for a key."""
        try:
            check_model(self.local.settings, loaded.agent.coder.model)
        except ConfigError as error:
            raise ConfigError("\n".join([*loaded.warnings, str(error)])) from None

    def _build(self, request: Request, checks_only: bool) -> Finished:
        """Write the checks and the agent file for a spec, unless they are there, and run it."""
        local, root, notes = self.local, self.local.checkout.path, list[str]()
        base, written = local.checkout.head(local.mirror), has_checks(local.files, request)
        with self._pipeline(request, base) as run:
            branch = run.branch(request.agent)  # a refusal comes before the checks are paid for
            planner = SpecPlanner(
                run.log,
                local.mirror,
                local.host,
                request,
                base.commit,
                local.files.defaults,
                guidance=guidance_for(run.log),
            )
            if not written:
                for note in run.base.notes:  # shown before the checks are paid for
                    self.listener(Note(note))
                spec = planner.prepare(self.listener, self.stop)
                if isinstance(spec, Result):
                    return self._publish(run, spec)
                save_checks(root, request.agent, spec.files)
                notes.extend(spec.notes)
            loaded = AgentFiles.in_folder(root).load(request.agent)
            evals = self._freeze_eval(loaded, base)
            if checks_only:
                groups = suite_of(loaded.agent).groups
                said = render("messages/checks_written.md", agent=loaded.agent, groups=groups)
                return Finished(planner.end(StopReason.ROUNDS, said))
            run.plan(loaded, evals, branch, *notes)
            return self._publish(run, self._play(run))

    def _freeze_eval(self, loaded: Loaded, base: BaseCommit) -> str:
        return freeze_eval(self.local.checkout, self.local.mirror, loaded.agent, base.commit)

    @contextmanager
    def _pipeline(self, request: Request, base: BaseCommit) -> Iterator[Pipeline]:
        local, repository_id = self.local, self.local.repository_id
        month_usd = night_table(local.files.defaults).month_budget_usd
        with leases.hold(local.store, repository_id, request.agent, self.stop) as lease:
            with lease.write() as session:
                run_id = self.run_id or runs.create(session, repository_id, request).id
                cap_month(session, repository_id, month_usd)
            missing = local.missing_contents(request.agent, base.commit)
            nameless = [NO_IDENTITY] if local.checkout.identity == PLACEHOLDER else []
            base = replace(base, notes=(*base.notes, *missing, *nameless))
            try:
                yield Pipeline(self._destination, RunLog(lease, run_id), request, base)
            except TenetError as error:
                if RunLog(lease, run_id).plan() is None:  # or the pages would show it as waiting
                    with lease.write() as session:
                        runs.abandon(session, run_id, str(error))
                raise

    def _play(self, run: Pipeline) -> Result:
        name, base = run.request.agent, run.base
        self.listener(Progress(f"{name} starts at {base.branch} ({base.commit[:8]})"))
        listener = partial(self._listen, name)
        try:
            return run.play(self.local.host, listener, self.stop, guidance_for(run.log))
        except TenetError as error:
            if (result := run.log.result()) is None:
                raise
            # The base was force-pushed, and the confirmed rounds can't be moved to it.
            failed = {"stop_reason": StopReason.ERROR, "message": str(error), "draft_reasons": ()}
            run.log.finish(result := result.replace(branch=None, draft=False, **failed))
            return result

    def _publish(self, run: Pipeline, result: Result) -> Finished:
        agent, url, error = run.request.agent, None, None
        reply_to = ReplyTarget(name=agent, agent=agent, issue=run.request.issue)
        try:
            if run.log.plan():
                publication = repeatable_with_waits(
                    lambda: Publisher(run, result, reply_to).publish()
                )
            else:
                publication = Publication(report(result, reply_to))
            url = self._destination.send(publication)
        except TenetError as failure:
            error = failure
        result = run.log.result() or result  # publishing may have signed its commits
        if url or error:  # for the run's page
            url_in_error = error.pull_request if isinstance(error, PartlyRefused) else None
            result = result.replace(
                pull_request=url or url_in_error, publish_error=str(error or "")
            )
            run.log.finish(result)
        plan, shown, text = run.log.plan(), ci_hold.without_reason(result), None
        if plan and (shown.branch or shown.draft):
            text = pull_text(self.local.mirror, plan, shown, run.request.issue)
        return Finished(result, url, error, text)

    def _listen(self, agent: str, event: Event) -> None:
        if isinstance(event, RoundFinished) and event.round.findings:
            record_learnings(self.local.checkout.path, agent, event.round)
        self.listener(event)
