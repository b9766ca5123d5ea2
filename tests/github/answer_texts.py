"""What Tenet says to reviewers and to those who ask."""

from tenet.github.markdown import render
from tenet.github.writes.replies import ReplyTarget
from tenet.records import RequestDetails, RequestReport, ReviewComment
from tenet.service.revision_replies import revision_replies


def answer_texts(result):
    comments = [ReviewComment(text="Asked", thread=thread) for thread in (None, 7, 8)]
    done = RequestReport(
        comment=1, request="Rename it", done=True, explanation="It is `total` now."
    )
    reports = (
        done.replace(in_diff=True),
        done.replace(request="Drop the cache", done=False, explanation="The API needs it."),
        done.replace(comment=2),
    )
    kept = result.rounds[0].replace(reports=reports, commit=result.head)
    result = result.replace(rounds=(kept,))
    steer = RequestDetails(pull=31, comments=comments)
    replies = revision_replies(steer, result, ReplyTarget(name="request"), pushed=True)
    answer = render("answer.md", answer="Round 1 caches `parse`.", cost=0.002)
    return [*(reply.body for reply in replies), answer, render("cannot_revise.md")]
