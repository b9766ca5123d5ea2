"""Issues, labels, comments, reactions and events. Pull requests have all of these too."""

from .. import auth, shapes
from ..issue import Issue, create_label, find_label
from ..web import Response, found, operation
from .repos import REPO

ISSUE = REPO + "/issues/{issue_number}"
COMMENT = REPO + "/issues/comments/{comment_id}"
READ, WRITE = "issues:read pull_requests:read", "issues:write pull_requests:write"


def _allowed(call, issue, level):
    """The permission that counts is the one for the kind of thing that the number names."""
    area = "issues" if issue.event == "issues" else "pull_requests"
    auth.authorize(call.token, f"{area}:{level}", call.repo, "read" if level == "write" else None)
    return issue


def _issue(call, level="read"):
    return _allowed(call, found(call.repo.numbered.get(call.arguments["issue_number"])), level)


def _comment(call, level="read"):
    wanted = call.arguments["comment_id"]
    pairs = ((i, c) for i in call.repo.numbered.values() for c in i.comments if c.id == wanted)
    issue, comment = found(next(pairs, None))
    return _allowed(call, issue, level), comment


def listed(call, items):
    """Filtered by state and sorted, newest first unless asked otherwise."""
    state = call.query.get("state", "open")
    key = "updated_at" if call.query.get("sort") == "updated" else "created_at"
    return sorted(
        (each for each in items if state in ("all", each.state)),
        key=lambda each: (getattr(each, key), each.number),
        reverse=call.query.get("direction", "desc") == "desc",
    )


@operation(f"GET {REPO}/issues", "issues:read")
def list_issues(call):
    labels = set(filter(None, call.query.get("labels", "").lower().split(",")))
    issues = [
        each
        for each in listed(call, call.repo.numbered.values())
        if labels <= set(map(str.lower, each.labels))
        and call.query.get("creator", each.author) == each.author
        and each.updated_at >= call.query.get("since", "")
    ]
    return call.page(issues, shapes.issue)


def _label_names(body):
    labels = body if isinstance(body, list) else body.get("labels", [])
    return [each["name"] if isinstance(each, dict) else each for each in labels]


@operation(f"POST {REPO}/issues", "issues:write", role="read")
def create_issue(call):
    issue = Issue(call.repo, call.body["title"], call.body.get("body"), call.login)
    return shapes.issue(issue.announce(_label_names(call.body)))


@operation(f"GET {ISSUE}", READ)
def get_issue(call):
    return shapes.issue(_issue(call))


@operation(f"PATCH {ISSUE}", WRITE, role="triage")
def update_issue(call):
    issue = _issue(call, "write")
    issue.update(call.body, call.login)
    if "labels" in call.body:
        set_labels(call)
    return shapes.issue(issue)


@operation(f"GET {REPO}/labels", READ)
def list_labels(call):
    return call.page(call.repo.labels, lambda label: shapes.label(call.repo, label["name"]))


@operation(f"POST {REPO}/labels", WRITE)
def add_label(call):
    return shapes.label(call.repo, create_label(call.repo, call.body)["name"])


@operation(f"GET {REPO}/labels/{{name}}", READ)
def get_label(call):
    return shapes.label(call.repo, found(find_label(call.repo, call.arguments["name"]))["name"])


@operation(f"GET {ISSUE}/labels", READ)
def list_issue_labels(call):
    return call.page(_issue(call).labels, lambda name: shapes.label(call.repo, name))


@operation(f"POST {ISSUE}/labels", WRITE, role="triage")
def label_issue(call):
    _issue(call, "write").add_labels(_label_names(call.body), call.login)
    return list_issue_labels(call)


@operation(f"PUT {ISSUE}/labels", WRITE, role="triage")
def set_labels(call):
    issue = _issue(call, "write")
    for name in sorted(set(issue.labels) - set(_label_names(call.body))):
        issue.remove_label(name, call.login)
    return label_issue(call)


@operation(f"DELETE {ISSUE}/labels/{{name}}", WRITE, role="triage")
def unlabel_issue(call):
    _issue(call, "write").remove_label(call.arguments["name"], call.login)
    return list_issue_labels(call)


@operation(f"GET {ISSUE}/comments", READ)
def list_comments(call):
    issue = _issue(call)
    comments = [each for each in issue.comments if each.updated_at >= call.query.get("since", "")]
    return call.page(comments, lambda comment: shapes.comment(issue, comment))


@operation(f"POST {ISSUE}/comments", WRITE, role="read")
def create_comment(call):
    issue = _issue(call, "write")
    return shapes.comment(issue, issue.add_comment(call.body["body"], call.login))


@operation(f"GET {COMMENT}", READ)
def get_comment(call):
    return shapes.comment(*_comment(call))


@operation(f"PATCH {COMMENT}", WRITE)
def update_comment(call):
    issue, comment = _comment(call, "write")
    issue.change_comment(comment, call.body["body"], call.login)
    return shapes.comment(issue, comment)


@operation(f"DELETE {COMMENT}", WRITE)
def delete_comment(call):
    issue, comment = _comment(call, "write")
    issue.comments.remove(comment)
    issue.emit_comment("deleted", comment, call.login)


def _reaction(call, reaction):
    number, login, content = reaction
    return {"id": number, "user": shapes.user(call.github, login), "content": content}


def react(call, target):
    """Reacting again in the same way changes nothing, and is answered with 200."""
    wanted = (call.login, call.body["content"])
    if earlier := next((each for each in target.reactions if each[1:] == wanted), None):
        return Response(200, _reaction(call, earlier))
    target.reactions.append((call.github.next_id(), *wanted))
    return _reaction(call, target.reactions[-1])


@operation(f"POST {COMMENT}/reactions", "issues:write", role="read")
def react_to_comment(call):
    return react(call, _comment(call, "write")[1])


@operation(f"POST {ISSUE}/reactions", "issues:write", role="read")
def react_to_issue(call):
    return react(call, _issue(call, "write"))


@operation(f"GET {COMMENT}/reactions", "issues:read")
def list_reactions(call):
    return call.page(_comment(call)[1].reactions, lambda each: _reaction(call, each))


@operation(f"GET {ISSUE}/events", READ)
def list_events(call):
    return call.page(_issue(call).events, dict)


@operation(f"GET {ISSUE}/timeline", READ)
def list_timeline(call):
    issue = _issue(call)
    comments = [shapes.comment(issue, comment) for comment in issue.comments]
    comments = [each | {"event": "commented", "actor": each["user"]} for each in comments]
    return call.page(sorted(issue.events + comments, key=lambda each: each["id"]), dict)
