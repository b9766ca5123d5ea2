"""From a finished run to what GitHub should show. The service and `--pr` share this."""

from ..errors import TenetError
from ..github.client import Unavailable
from ..github.markdown import inert, render
from ..github.writes.base import Write
from ..github.writes.check import CheckRun
from ..github.writes.labels import Label
from ..github.writes.pull import PullRequest
from ..github.writes.reply_target import ReplyTarget
from ..records import Plan, Result, StopReason
from ..run.build.placing import suite_of
from ..run.commit_message import harmless
from ..text import one_line
from ..workspace.git.mirror import Mirror, Remote
from ..workspace.git.repository import GitError
from .scorecard import headline, scorecard


def push(mirror: Mirror, remote: Remote, plan: Plan, result: Result, tip: str = "") -> None:
    branch = result.branch or plan.branch
    try:
        mirror.push(remote, tip or result.head, branch, plan.branch_tip)
    except GitError as error:
        said = str(error)
        if "(stale info)" in said:
            raise TenetError(
                f"{branch} moved on the remote during the run, so Tenet stood back and left it "
                "as it is. Ask again to build on it."
            ) from None
        if "rejected]" in said or "error: 403" in said:
            raise TenetError(
                f"The push to {branch} was refused. Let the app bypass the rule, or leave "
                f"tenet/** out of it (Settings, Rules), then try again.\n{said}"
            ) from None
        raise Unavailable(said) from None


def pull_request(
    plan: Plan,
    result: Result,
    reply_to: ReplyTarget | None = None,
    issue: int | None = None,
    held: str = "",
) -> PullRequest:
    issue = issue or (reply_to.issue if reply_to and not reply_to.on_pull else None)
    kept = [round.task for round in result.rounds if round.kept]
    body = render(
        "pull.md",
        result=result,
        changes=[*result.earlier_commits, *kept],
        file="" if suite_of(plan.agent).groups else plan.agent.file,
        issue=issue,
        held=held,
    )
    return PullRequest(
        branch=result.branch or plan.branch,
        head=result.head,
        base_branch=plan.base_branch,
        title=_title(plan, result),
        body=body,
        scorecard=scorecard(result, reply_to.page if reply_to else ""),
        draft=result.draft or bool(held),
        issue=issue,
        completes=result.completes,
        partial=bool(result.build and result.build.left),
        checklist=render("built.md", result=result),
        gained=bool(kept),
        reply_to=reply_to,
    )


def _title(plan: Plan, result: Result) -> str:
    """A feature is named as its spec names it."""
    first = plan.agent.task.description.partition("\n")[0].lstrip("# ")
    if first and suite_of(plan.agent).groups:
        return inert(one_line(harmless(first), 120))
    return f"{one_line(result.agent, 100)}: {headline(result)}"


def check_run(pull: PullRequest, result: Result, reply_to: ReplyTarget, tip: str) -> CheckRun:
    clean = not pull.draft and result.stop_reason is not StopReason.ERROR
    return CheckRun(
        name=reply_to.check_name,
        external_id=f"{reply_to.name}-gain",
        commit=tip,
        conclusion="success" if clean else "neutral",
        title=headline(result),
        summary=pull.scorecard,
    )


def report(result: Result, reply_to: ReplyTarget) -> list[Write]:
    """The writes that end a run that pushes nothing."""
    if result.questions:
        body = render("questions.md", questions=result.questions)
        return reply_to.progress(body, Label.NEEDS_CONTEXT)
    if result.stop_reason is not StopReason.ERROR:
        return reply_to.answer(headline(result), scorecard(result, reply_to.page), "neutral")
    if result.rounds:
        return reply_to.answer(headline(result), scorecard(result, reply_to.page), "failure")
    return reply_to.failed(f"Tenet could not run {result.agent}", result.message)
