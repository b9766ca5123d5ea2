"""One REST request: checked against the description, authorised, then handed to its operation."""

import json

from . import attachments, auth, description
from .api import apps, checks, issues, pulls, repos  # noqa: F401  (they register operations)
from .web import OPERATIONS, Call, Refusal, Response, found


def serve(github, request):
    operation = _validate(github, request)
    function, needs, role = OPERATIONS[operation.name]
    token = auth.identify(github, request.headers.get("Authorization"))
    arguments, repo = operation.arguments(request.path), None
    if "repo" in arguments:
        name = f"{arguments['owner']}/{arguments['repo']}"
        repo = found(github.find_repo(name))
    auth.authorize(token, needs, repo, role)
    if repo and name.lower() != repo.full_name.lower():
        return _moved(github, request, repo)
    call = Call(github, token, request.path, arguments, request.query, request.body or {}, repo)
    result = function(call)
    if isinstance(result, Response):
        return result
    if result is None:
        return Response(204)
    if ".html+json" in request.headers.get("Accept", ""):
        result = attachments.as_html(github, result)
    return Response(201 if request.method == "POST" else 200, result)


def _validate(github, request):
    _expand_repository_id(github, request)
    operation = description.find(request.method, request.path)
    if operation is None:
        raise github.violation(request, 404, "GitHub has no such operation")
    try:
        request.body = json.loads(request.raw) if request.raw else None
    except ValueError:
        raise github.violation(request, 400, "Problems parsing JSON") from None
    if isinstance(request.body, list) and operation.name.endswith("{issue_number}/labels"):
        # PyGithub sends the bare list, an older form that the description has dropped.
        request.body = {"labels": request.body} if request.body else {}
    if problems := operation.problems(request.path, request.query, request.body):
        raise github.violation(request, 422, f"Invalid request. {'; '.join(problems)}")
    if operation.name not in OPERATIONS:
        raise github.violation(request, 501, f"the stand-in does not serve {operation.name}")
    return operation


def _expand_repository_id(github, request):
    """GitHub serves /repositories/ID/..., and redirects there, though it doesn't describe it."""
    _, first, *rest = request.path.split("/")
    if first == "repositories" and rest:
        repo = found(next((each for each in github.repos if str(each.id) == rest[0]), None))
        request.path = "/".join(["/repos", repo.full_name, *rest[1:]])


def _moved(github, request, repo):
    url = "/".join([github.api_url, "repositories", str(repo.id), *request.path.split("/")[4:]])
    status = 301 if request.method == "GET" else 307
    return Refusal(status, "Moved Permanently", {"Location": url}, url=url).response
