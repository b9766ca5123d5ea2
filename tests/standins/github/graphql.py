"""What only GraphQL offers: draft and ready, the merge queue, and classic protection's rules."""

import json
import re

from . import auth
from .web import Refusal, Response, found

DRAFT_AFTER = {"convertPullRequestToDraft": True, "markPullRequestReadyForReview": False}
MUTATION = re.compile(rf"^\s*mutation\b.*\b({'|'.join(DRAFT_AFTER)}|enqueuePullRequest)\s*\(", re.S)
ERROR_TYPES = {403: "FORBIDDEN", 404: "NOT_FOUND"}


def serve(github, request):
    token = auth.identify(github, request.headers.get("Authorization"))
    request.body = json.loads(request.raw)
    query, variables = request.body["query"], request.body["variables"]
    try:
        if mutation := MUTATION.search(query):
            name = mutation[1]
            return Response(200, {"data": {name: _mutate(github, token, name, variables["input"])}})
        if "refUpdateRule" in query:
            return Response(200, {"data": {"repository": _protection(github, token, variables)}})
    except Refusal as refusal:
        kind = ERROR_TYPES.get(refusal.response.status, "UNPROCESSABLE")
        error = {"type": kind, "message": refusal.response.body["message"]}
        return Response(200, {"data": None, "errors": [error]})
    raise github.violation(request, 501, "the stand-in does not serve this GraphQL query")


def _mutate(github, token, name, given):
    pulls = {f"PR_{pull.id}": pull for repo in github.repos for pull in repo.pulls}
    pull = found(pulls.get(given["pullRequestId"]))
    for needs in ("pull_requests:write", "contents:write"):
        auth.authorize(token, needs, pull.repo)
    if name in DRAFT_AFTER:
        pull.set_draft(DRAFT_AFTER[name], token.login)
    else:
        _enqueue(pull, given.get("expectedHeadOid", pull.head_sha))
    shown = {"id": f"PR_{pull.id}", "number": pull.number, "isDraft": pull.draft}
    return {"clientMutationId": None, "pullRequest": shown}


def _enqueue(pull, expected):
    rules = pull.repo.rules
    if not rules.merge_queue or pull.draft or expected != pull.head_sha:
        raise Refusal(422, "Pull request is not mergeable")
    if (pull.number, expected) in rules.queued:
        raise Refusal(422, "Pull request is already in the queue")
    rules.queued.append((pull.number, expected))


def _protection(github, token, asked):
    repo = found(github.find_repo(f"{asked['owner']}/{asked['name']}"))
    auth.authorize(token, "contents:read", repo)
    rules = repo.rules_of(asked["branch"])
    ref = {"refUpdateRule": rules.as_update_rule()} if asked["branch"] in repo.branches else None
    return {"mergeQueue": {"id": f"MQ_{repo.id}"} if rules.merge_queue else None, "ref": ref}
