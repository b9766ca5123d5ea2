"""Repositories, their people, branches, commits and files, and dispatches."""

import base64
import json
from fnmatch import fnmatchcase

from .. import auth, shapes
from ..bare import GitFailed
from ..repo import NOTHING
from ..rules import SETTINGS
from ..web import Refusal, found, operation

REPO = "/repos/{owner}/{repo}"


def commit_of(call, ref):
    if not call.repo.branches:
        raise Refusal(409, "Git Repository is empty.")
    if sha := call.repo.sha(ref):
        return sha
    raise Refusal(422, f"No commit found for SHA: {ref}")


@operation(f"GET {REPO}", "metadata:read")
def get_repo(call):
    """The merge settings are shown only to a token that may write contents."""
    shown = shapes.repository(call.repo, None if call.token.installation else call.login)
    if call.token.installation and not auth.grants(call.token.permissions, "contents", "write"):
        return shown
    return shown | {key: name in call.repo.rules.allowed for name, key in SETTINGS.items()}


@operation(f"GET {REPO}/collaborators/{{username}}/permission", "metadata:read", role="write")
def get_permission(call):
    login = call.arguments["username"]
    role = call.repo.role(login)
    person = shapes.user(call.github, login) | {"permissions": shapes.abilities(role)}
    coarse = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": coarse, "role_name": role, "user": person | {"role_name": role}}


def _branch(repo, name):
    protected = any(fnmatchcase(name, pattern) for pattern in repo.protected)
    commit = shapes.commit(repo, found(repo.branches.get(name)))
    return {"name": name, "commit": commit, "protected": protected}


@operation(f"GET {REPO}/branches", "contents:read")
def list_branches(call):
    def short(name):
        branch = _branch(call.repo, name)
        return branch | {"commit": {key: branch["commit"][key] for key in ("sha", "url")}}

    return call.page(list(call.repo.branches), short)


@operation(f"GET {REPO}/branches/{{branch}}", "contents:read")
def get_branch(call):
    return _branch(call.repo, call.arguments["branch"])


@operation(f"GET {REPO}/git/ref/{{ref}}", "contents:read")
def get_ref(call):
    ref = call.arguments["ref"]
    target = {"type": "commit", "sha": found(call.repo.sha(f"refs/{ref}"))}
    return {"ref": f"refs/{ref}", "url": f"{call.repo.api_url}/git/refs/{ref}", "object": target}


@operation(f"DELETE {REPO}/git/refs/{{ref}}", "contents:write")
def delete_ref(call):
    kind, _, branch = call.arguments["ref"].partition("/")
    if kind != "heads" or branch not in call.repo.branches:
        raise Refusal(422, "Reference does not exist")
    if branch == call.repo.default_branch or _branch(call.repo, branch)["protected"]:
        raise Refusal(422, "Cannot delete this branch")
    call.repo.move(branch, NOTHING, call.login)


@operation(f"GET {REPO}/rules/branches/{{branch}}", "metadata:read")
def get_rules(call):
    return call.page(call.repo.rules_of(call.arguments["branch"]).as_ruleset(), dict)


@operation(f"POST {REPO}/git/commits", "contents:write")
def create_commit(call):
    """GitHub signs only for an app, and only where the request names nobody."""
    body, parents = call.body, call.body.get("parents", [])
    try:
        call.repo.git("rev-list", "--objects", "--no-walk", "--quiet", body["tree"], *parents)
    except GitFailed:
        raise Refusal(422, "Tree SHA does not exist") from None
    sign = bool(call.token.installation) and not body.keys() & {"author", "committer", "signature"}
    number = shapes.user(call.github, call.login)["id"]
    author = f"{call.login} <{number}+{call.login}@users.noreply.github.com>"
    sha = call.repo.bare.commit_tree(body["tree"], parents, body["message"], author, sign)
    verification = {"verified": sign, "reason": "valid" if sign else "unsigned"}
    return {"sha": sha, "tree": {"sha": body["tree"]}, "verification": verification}


@operation(f"GET {REPO}/commits/{{ref}}", "contents:read")
def get_commit(call):
    return shapes.commit(call.repo, commit_of(call, call.arguments["ref"]))


@operation(f"GET {REPO}/contents/{{path}}", "contents:read")
def get_contents(call):
    repo, path = call.repo, call.arguments["path"].strip("/")
    sha = found(repo.sha(call.query.get("ref", "HEAD")))
    entry = found(next(iter(_entries(repo, sha, path)), None)) if path else {"type": "dir"}
    if entry["type"] == "dir":
        return _entries(repo, sha, f"{path or '.'}/")
    content = base64.encodebytes(repo.bare.blob(sha, path)).decode()
    return entry | {"encoding": "base64", "content": content}


def _entries(repo, sha, path):
    entries = []
    for line in filter(None, repo.git("ls-tree", "-lz", sha, "--", path).split("\0")):
        details, name = line.split("\t", 1)
        _, kind, blob, size = details.split()
        entry = {"name": name.rpartition("/")[2], "path": name, "sha": blob}
        entry |= (
            {"type": "file", "size": int(size)} if kind == "blob" else {"type": "dir", "size": 0}
        )
        entries.append(entry | {"url": f"{repo.api_url}/contents/{name}?ref={sha}"})
    return entries


@operation(f"POST {REPO}/dispatches", "contents:write")
def dispatch(call):
    payload = call.body.get("client_payload")
    if len(json.dumps(payload)) > 65_535:
        raise Refusal(422, "client_payload is too large.")
    call.repo.emit_dispatch(call.body["event_type"], payload, call.login)
