"""What each `/tenet` command does. A new one is a line in `commands.VERBS` and a case here."""

from dataclasses import replace
from functools import partial

from ...errors import ConfigError
from ...github import pulls
from ...github.issues import Issue
from ...github.markdown import render
from ...records import Action, Request, RequestDetails
from ...store.queue import tickets
from .. import options
from ..commands import VERBS, Command
from ..issue_requests import build_request, run_request, with_limits
from ..runs import stopping
from .reply import Reply


def carry_out(reply: Reply, issue: Issue, command: Command) -> None:
    """Carry out a writer's command on an issue or a pull request."""
    match command.verb:
        case "help":
            reply.comment(issue.number, render("help.md", verbs=VERBS))
        case "stop":
            _stop(reply, issue)
        case "retry":
            carry_out(reply, issue, _last_command(reply, issue, command))
        case _:
            request = _request(reply, issue, command)
            reply.start(with_limits(request, command.rounds, command.budget_usd))


def _request(reply: Reply, issue: Issue, command: Command) -> Request:
    match command.verb:
        case "build":
            return build_request(reply.repo, issue, reply.sender)
        case "run":
            return run_request(reply.repo, issue, reply.sender, options.agent(command.argument))
        case "revise":
            steer = RequestDetails(action=Action.REVISE, text=command.argument)
        case "drop":
            steer = RequestDetails(action=Action.DROP, round=options.round_number(command.argument))
        case verb:
            steer = RequestDetails(action=Action(verb))
    return _request_on_pull(reply, issue, steer)


def _request_on_pull(reply: Reply, issue: Issue, steer: RequestDetails) -> Request:
    if not issue.pull_request:
        raise ConfigError(f"This is an issue. Comment /tenet {steer.action} on a pull request.")
    pull = pulls.pull(reply.repo, issue.number)
    steer = steer.replace(pull=pull.number, head=pull.head.sha)
    if steer.action is Action.SCORE:
        return Request(agent=f"score-{pull.number}", sender=reply.sender, steer=steer)
    if not (offer := reply.offer_of(pull)):
        raise ConfigError(
            f"/tenet {steer.action} is for the pull requests of Tenet's runs. "
            "On others, try /tenet score."
        )
    if not pull.is_open:
        raise ConfigError("This pull request is no longer open. Reopen it first.")
    if steer.action in (Action.MORE, Action.REVISE):  # the coder reads the task again
        steer = steer.replace(outsider=offer.outsider)
    return Request(agent=offer.agent, task=offer.task, sender=reply.sender, steer=steer)


def _stop(reply: Reply, issue: Issue) -> None:
    """Stop the runs that were asked for here. On Tenet's pull request, all of its agent's."""
    pull = pulls.pull(reply.repo, issue.number) if issue.pull_request else None
    offer = reply.offer_of(pull) if pull and pull.is_open else None
    run_ids = [
        run_id
        for run_id, request in reply.query(tickets.unfinished).items()
        if issue.number in (request.issue, request.steer.pull)
        or (offer and request.agent.lower() == offer.agent.lower())
    ]
    for run_id in run_ids:
        reply.handling.effects.append(partial(stopping.stop, run_id=run_id, who=reply.sender))
    if not run_ids:
        reply.comment(issue.number, "No run is queued or under way here.")


def _last_command(reply: Reply, issue: Issue, retry: Command) -> Command:
    """The last command given here, with its limits unless `retry` sets new ones."""
    if (last := reply.query(tickets.last_asked, issue.number)) is None:
        if issue.pull_request:
            return replace(retry, verb="more")
        raise ConfigError("Nothing was run here. Try /tenet run NAME or /tenet build.")
    steer = last.steer
    arguments = {Action.RUN: last.agent, Action.REVISE: steer.text, Action.DROP: str(steer.round)}
    return Command(
        verb="build" if last.from_spec else steer.action,
        argument=arguments.get(steer.action, ""),
        rounds=retry.rounds or last.rounds,
        budget_usd=last.budget_usd if retry.budget_usd is None else retry.budget_usd,
    )
