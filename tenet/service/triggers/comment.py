"""A writer's comment: a command, or the answer that a build waits for.

A new command is a line in `commands.VERBS` and a method `on_VERB` here.
"""

from functools import partial

from pydantic import BaseModel

from ...agents.records import Request
from ...errors import ConfigError
from ...github import pulls
from ...github.markdown import render, visible
from ...github.writes.reaction import Reaction
from ...steer.action import Action, Steer
from ...store import runs
from ...store.queue import tickets
from .. import options
from ..commands import VERBS, Command
from ..runs import stopping
from .base import Place, RepositoryTrigger
from .issue import Issue, build_request, command_of, run_request


class Said(BaseModel):
    id: int
    body: str


class IssueComment(RepositoryTrigger):
    event = "issue_comment"

    issue: Issue
    comment: Said

    def wanted(self) -> bool:
        ours = "/tenet" in self.comment.body.lower() or self.issue.awaits_answer
        return self.action == "created" and ours and not self.sender.is_bot

    def respond(self, place: Place) -> None:
        try:
            if command := command_of(place, self.sender.login, self.comment.body):
                place.post(Reaction(comment=self.comment.id))
                self.obey(place, command)
            elif self.issue.awaits_answer and visible(self.comment.body):
                self._resume(place)
        except ConfigError as error:
            place.post(place.asker(issue=self.issue.number).declined(str(error)))

    def obey(self, place: Place, command: Command) -> None:
        getattr(self, f"on_{command.verb}")(place, command)

    def on_build(self, place: Place, command: Command) -> None:
        place.start(_limited(build_request(place.repo, self.issue, self.sender.login), command))

    def on_run(self, place: Place, command: Command) -> None:
        agent = options.agent(command.argument)
        place.start(
            _limited(run_request(place.repo, self.issue, self.sender.login, agent), command)
        )

    def on_more(self, place: Place, command: Command) -> None:
        self._steer(place, command, Steer(action=Action.MORE))

    def on_revise(self, place: Place, command: Command) -> None:
        self._steer(place, command, Steer(action=Action.REVISE, text=command.argument))

    def on_drop(self, place: Place, command: Command) -> None:
        self._steer(
            place, command, Steer(action=Action.DROP, round=options.round(command.argument))
        )

    def on_rebase(self, place: Place, command: Command) -> None:
        self._steer(place, command, Steer(action=Action.REBASE))

    def on_ci(self, place: Place, command: Command) -> None:
        self._steer(place, command, Steer(action=Action.CI))

    def on_score(self, place: Place, command: Command) -> None:
        pull = self._pull(place, command)
        steer = Steer(action=Action.SCORE, pull=pull.number, head=pull.head.sha)
        place.start(Request(agent=f"score-{pull.number}", sender=self.sender.login, steer=steer))

    def on_stop(self, place: Place, command: Command) -> None:
        number, who = self.issue.number, self.sender.login
        pull = self._pull(place, command) if self.issue.pull_request else None
        offer = place.offer(pull) if pull and pull.is_ours and pull.is_open else None
        with place.handling.service.store.read() as session:
            found = [
                run_id
                for run_id, asked in tickets.unfinished(session, place.id).items()
                if number in (asked.issue, asked.steer.pull)
                or (offer and asked.agent.lower() == offer.agent.lower())
            ]
        place.handling.effects += [partial(stopping.stop, run_id=id, who=who) for id in found]
        if not found:
            place.post(place.asker().comment(number, "No run is queued or under way here."))

    def on_retry(self, place: Place, command: Command) -> None:
        """On the text as the writer sees it now, within the earlier limits unless it names any."""
        with place.handling.service.store.read() as session:
            asked = tickets.last_asked(session, place.id, self.issue.number)
        if asked is None and not self.issue.pull_request:
            raise ConfigError("Nothing was run here. Try /tenet run NAME or /tenet build.")
        asked = asked or Request(agent="", steer=Steer(action=Action.MORE))
        steer, budget = (
            asked.steer,
            asked.budget_usd if command.budget_usd is None else command.budget_usd,
        )
        again = Command(command.verb, asked.agent, command.rounds or asked.rounds, budget)
        if steer.action is Action.RUN:
            (self.on_build if asked.from_spec else self.on_run)(place, again)
        elif steer.action is Action.SCORE:
            self.on_score(place, again)
        else:
            self._steer(place, again, steer)

    def on_help(self, place: Place, command: Command) -> None:
        place.post(place.asker().comment(self.issue.number, render("help.md", verbs=VERBS)))

    def _pull(self, place: Place, command: Command) -> pulls.Pull:
        if not self.issue.pull_request:
            raise ConfigError(f"This is an issue. Comment /tenet {command.verb} on a pull request.")
        return pulls.pull(place.repo, self.issue.number)

    def _steer(self, place: Place, command: Command, steer: Steer) -> None:
        request = _steering(place, self._pull(place, command), self.sender.login, steer)
        place.start(_limited(request, command))

    def _resume(self, place: Place) -> None:
        """Within the limits that were asked for, and on the text that a writer asked for."""
        issue, repo = self.issue, place.repo
        with place.handling.service.store.read() as session:
            asked = runs.last_request(session, place.id, issue.builder)
        if asked is None or not repo.may_write(self.sender.login):
            return
        request = _limited(build_request(place.repo, issue, self.sender.login), asked)
        if not (issue.user and repo.may_write(issue.user.login)):
            request = request.model_copy(update={"task": asked.task})
        place.post(Reaction(comment=self.comment.id))
        place.start(request)


def _steering(place: Place, pull: pulls.Pull, sender: str, steer: Steer) -> Request:
    if not (pull.is_ours and (offer := place.offer(pull))):
        raise ConfigError(
            f"/tenet {steer.action} is for the pull requests of Tenet's runs. "
            "On others, try /tenet score."
        )
    if not pull.is_open:
        raise ConfigError("This pull request is no longer open. Reopen it first.")
    coded = steer.action in (Action.MORE, Action.REVISE)
    facts = {"pull": pull.number, "head": pull.head.sha, "outsider": coded and offer.outsider}
    return Request(
        agent=offer.agent, task=offer.task, sender=sender, steer=steer.model_copy(update=facts)
    )


def _limited(request: Request, by: Command | Request) -> Request:
    return request.model_copy(update={"rounds": by.rounds, "budget_usd": by.budget_usd})
