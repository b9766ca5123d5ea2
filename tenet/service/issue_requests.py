"""Turning an issue and its maintainers' comments into a request for a run."""

from collections.abc import Sequence

from ..errors import ConfigError
from ..github import issues
from ..github.client import Repo
from ..github.issues import Issue, PostedComment
from ..github.markdown import render
from ..records import IssueContext, Request, RequestDetails
from .commands import without_command
from .issue_context import IssueReader


def builder_of(issue: Issue) -> str:
    """The name of the agent that builds the issue."""
    return f"issue-{issue.number}"


def build_request(repo: Repo, issue: Issue, sender: str) -> Request:
    if issue.pull_request:
        raise ConfigError("This is a pull request. Ask for a build on an issue.")
    if not issue.is_open:
        raise ConfigError(f"Issue {issue.number} is closed. Reopen it first.")
    comments = issues.comments(repo, issue.number)
    by_writers = [comment for comment in comments if comment.by_writer(repo)]
    request = run_request(repo, issue, sender, builder_of(issue), by_writers)
    return request.replace(from_spec=True, discussion=_discussion(repo, comments))


def resumed_request(repo: Repo, issue: Issue, sender: str, asked: Request) -> Request:
    """With the same limits. An outsider's issue stays as a writer approved it, links included."""
    if issue.by_writer(repo):
        build = build_request(repo, issue, sender)
    else:
        build = build_request(repo, issue.model_copy(update={"title": "", "body": ""}), sender)
        build = build.replace(task=asked.task, context=_extended(asked.context, build.context))
    return build.replace(rounds=asked.rounds, budget_usd=asked.budget_usd)


def _extended(approved: IssueContext, more: IssueContext) -> IssueContext:
    numbers = {each.number for each in approved.linked}
    sources = {each.source for each in approved.images}
    return more.replace(
        linked=(*approved.linked, *(each for each in more.linked if each.number not in numbers)),
        images=(*approved.images, *(each for each in more.images if each.source not in sources)),
        notes=tuple(dict.fromkeys((*approved.notes, *more.notes))),
    )


def speed_request(repo: Repo, issue: Issue, sender: str, target: str) -> Request:
    request = run_request(repo, issue, sender, f"speed-issue-{issue.number}")
    return request.replace(
        speed_target=target, task=f"Make this faster: {target}\n\n{request.task}"
    )


def run_request(
    repo: Repo, issue: Issue, sender: str, agent: str, comments: Sequence[PostedComment] = ()
) -> Request:
    if issue.pull_request:
        raise ConfigError(
            "This is a pull request. Ask for a run on an issue, or add rounds to one of Tenet's "
            "pull requests with /tenet more."
        )
    trusted = issue.by_writer(repo) or (issue.user and issue.user.login == repo.login())
    reader = IssueReader(repo, issue, comments)
    steer = RequestDetails(outsider=not trusted or reader.links_an_outsider)
    request = Request(agent=agent, task=issue.text, issue=issue.number, sender=sender, steer=steer)
    return request.replace(context=reader.context())


def _discussion(repo: Repo, comments: Sequence[PostedComment]) -> str:
    """Writers' comments, and the questions from Tenet that they answer."""
    heading = render("questions.md", questions=()).partition("\n")[0]
    said, unanswered = list[str](), list[str]()
    for comment in comments:
        if comment.text.startswith(heading) and comment.user and comment.user.login == repo.login():
            questions = comment.text.split("\n\n")[1:2]  # a maintainer may have edited them out
            unanswered = [f"Tenet asked:\n{each}" for each in questions]
        elif (text := without_command(comment.text)) and comment.by_writer(repo):
            said += [*unanswered, f"A maintainer wrote:\n{text}"]
            unanswered = []
    return "\n\n".join(said)
