"""Pull requests, their files, commits and reviews, and merging."""

from .. import shapes
from ..pull import Pull
from ..web import Response, by_id, found, operation, within_limit
from .checks import all_green
from .issues import listed, react
from .repos import REPO

PULL = REPO + "/pulls/{pull_number}"
READ, WRITE = "pull_requests:read", "pull_requests:write"


def _pull(call):
    number = call.arguments["pull_number"]
    return found(next((each for each in call.repo.pulls if each.number == number), None))


@operation(f"GET {REPO}/pulls", READ)
def list_pulls(call):
    head = call.query.get("head", "")
    pulls = [
        each
        for each in listed(call, call.repo.pulls)
        # GitHub ignores a head that lacks its "owner:".
        if (":" not in head or shapes.pull(each)["head"]["label"] == head)
        and call.query.get("base", each.base) == each.base
    ]
    return call.page(pulls, shapes.pull_summary)


@operation(f"POST {REPO}/pulls", WRITE, role="read")
def create_pull(call):
    body = call.body
    head = body["head"].removeprefix(f"{call.repo.owner}:")
    text = body["title"], body.get("body")
    pull = Pull(call.repo, *text, call.login, head, body["base"], body.get("draft", False))
    return shapes.pull(pull.announce(()))


@operation(f"GET {PULL}", READ)
def get_pull(call):
    pull = _pull(call)
    if pull.state != "open":
        return shapes.pull(pull)
    mergeable = call.repo.bare.mergeable(pull.base_sha, pull.head_sha)
    state = "clean" if all_green(call.repo, pull.head_sha) else "unstable"
    state = "dirty" if not mergeable else "draft" if pull.draft else state
    return shapes.pull(pull) | {"mergeable": mergeable, "mergeable_state": state}


@operation(f"PATCH {PULL}", WRITE)
def update_pull(call):
    pull = _pull(call)
    if (base := call.body.get("base", pull.base)) != pull.base:
        pull.base_sha, pull.base = found(call.repo.branches.get(base)), base
    pull.update(call.body, call.login)
    return shapes.pull(pull)


@operation(f"GET {PULL}/files", READ)
def list_files(call):
    pull = _pull(call)
    return call.page(call.repo.bare.changes(pull.base_sha, pull.head_sha), dict)


@operation(f"GET {PULL}/commits", READ)
def list_commits(call):
    pull = _pull(call)
    commits = call.repo.bare.commits(pull.base_sha, pull.head_sha)
    return call.page(commits, lambda sha: shapes.commit(call.repo, sha))


@operation(f"GET {PULL}/merge", READ)
def is_merged(call):
    found(_pull(call).merged_by)


@operation(f"PUT {PULL}/merge", "contents:write")
def merge(call):
    sha = _pull(call).land(call.body, call.login)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@operation(f"GET {PULL}/reviews", READ)
def list_reviews(call):
    pull = _pull(call)
    return call.page(pull.reviews, lambda review: shapes.review(pull, review))


@operation(f"GET {PULL}/reviews/{{review_id}}", READ)
def get_review(call):
    pull = _pull(call)
    return shapes.review(pull, by_id(pull.reviews, call.arguments["review_id"]))


@operation(f"POST {PULL}/reviews", WRITE, role="read")
def create_review(call):
    pull, body = _pull(call), call.body
    review = pull.add_review(body["event"], body.get("body"), body.get("comments", []), call.login)
    return Response(200, shapes.review(pull, review))


@operation(f"GET {PULL}/comments", READ)
@operation(f"GET {PULL}/reviews/{{review_id}}/comments", READ)
def list_inline_comments(call):
    pull, wanted = _pull(call), call.arguments.get("review_id")
    inline = [
        c for c in pull.review_comments if wanted in (None, c.extra["pull_request_review_id"])
    ]
    return call.page(inline, lambda comment: shapes.review_comment(pull, comment))


@operation(f"POST {PULL}/comments/{{comment_id}}/replies", WRITE, role="read")
def reply_to_inline_comment(call):
    pull = _pull(call)
    first = by_id(pull.review_comments, call.arguments["comment_id"])
    return shapes.review_comment(pull, pull.add_reply(first, call.body["body"], call.login))


@operation(f"PATCH {REPO}/pulls/comments/{{comment_id}}", WRITE)
def update_inline_comment(call):
    pulls = {comment.id: pull for pull in call.repo.pulls for comment in pull.review_comments}
    pull = found(pulls.get(id := call.arguments["comment_id"]))
    comment = by_id(pull.review_comments, id)
    comment.body = within_limit("PullRequestReviewComment", call.body["body"])
    comment.edits += 1
    return shapes.review_comment(pull, comment)


@operation(f"POST {REPO}/pulls/comments/{{comment_id}}/reactions", WRITE, role="read")
def react_to_inline_comment(call):
    comments = [comment for pull in call.repo.pulls for comment in pull.review_comments]
    return react(call, by_id(comments, call.arguments["comment_id"]))
