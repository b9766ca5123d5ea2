"""Answering each request of a revision where it was made: done, with the commit, or why not."""

from ..github.markdown import render
from ..github.writes.base import Write
from ..github.writes.replies import ReplyTarget
from ..records import RequestDetails, Result


def revision_replies(
    steer: RequestDetails, result: Result, reply_to: ReplyTarget, pushed: bool, problem: str = ""
) -> list[Write]:
    """One reply for each inline thread, and one for what was asked in the conversation."""
    last = result.rounds[-1] if result.rounds else None
    numbers: dict[int | None, list[int]] = {}
    for number, comment in enumerate(steer.comments, 1):
        numbers.setdefault(comment.thread, []).append(number)
    writes: list[Write] = []
    for thread, own in numbers.items():
        reports = [report for report in last.reports if report.comment in own] if last else []
        # Without any report, the run's own comment already tells the conversation what happened.
        if steer.pull and (thread or (last and last.reports)):
            body = render(
                "revision_reply.md",
                reports=reports,
                named=not thread or len(reports) > 1,
                round=last,
                commit=last.commit if last and pushed else None,
                why="" if pushed else _why_not_pushed(result, problem),
            )
            target = reply_to.replace(name=f"{reply_to.name}-answers", thread=thread)
            writes.append(target.comment(steer.pull, body))
    return writes


def _why_not_pushed(result: Result, problem: str) -> str:
    last = result.rounds[-1] if result.rounds else None
    if last and last.files and not (last.kept or problem):
        return f"The change was reverted: {last.reason.rstrip('.')}."
    return problem or result.message
