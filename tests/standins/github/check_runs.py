"""The life of a check run, whether the app makes it or the repository's own CI."""

from .attachments import Attachment
from .web import invalid, timestamp
from .webhooks import action

ACTIONS_APP = {"id": 15368, "slug": "github-actions", "name": "GitHub Actions"}


def create(repo, app, fields):
    number = repo.github.next_id()
    run = dict.fromkeys(["conclusion", "completed_at", "details_url"]) | {
        "id": number,
        "status": "queued",
        "external_id": "",
        "started_at": timestamp(),
        "output": {"title": None, "summary": None, "text": None},
        "app": app,
        "url": f"{repo.api_url}/check-runs/{number}",
        "html_url": f"{repo.html_url}/runs/{number}",
        "pull_requests": [],
    }
    _apply(run, fields)
    repo.check_runs.append(run)
    return _announce(repo, run, ["created"])


def update(repo, run, fields):
    _apply(run, fields)
    return _announce(repo, run, [])


@action
def fail_job(repo, ref, name, log, annotations=()):
    """A job of GitHub Actions that fails. Its annotations are (path, line, message)."""
    signed = Attachment(repo, log.encode())  # like a log's address, it takes no token
    repo.github.attachments[signed.id] = signed
    marks = [
        dict.fromkeys(["start_column", "end_column", "title", "raw_details"])
        | {"path": path, "start_line": line, "end_line": line, "message": message}
        | {"annotation_level": "failure", "blob_href": f"{repo.html_url}/blob/{ref}/{path}"}
        for path, line, message in annotations
    ]
    fields = {"name": name, "head_sha": repo.sha(ref), "conclusion": "failure"}
    create(repo, ACTIONS_APP, fields | {"log_url": signed.signed, "annotations": marks})


def shown(run):
    hidden = ("actions", "annotations", "log_url")
    return {key: value for key, value in run.items() if key not in hidden}


def _apply(run, fields):
    fields = fields | ({"status": "completed"} if fields.get("conclusion") else {})
    if fields.get("status") == "completed":
        if not (run | fields)["conclusion"]:
            raise invalid("CheckRun", "conclusion is missing", "missing_field", field="conclusion")
        fields.setdefault("completed_at", timestamp())
    run.update(fields)


def _announce(repo, run, verbs):
    for verb in verbs + (["completed"] if run["status"] == "completed" else []):
        repo.emit("check_run", verb, f"{run['app']['slug']}[bot]", check_run=shown(run))
    for suite in suites(repo, run["head_sha"]):
        if suite["app"] == run["app"] and suite["status"] == "completed":
            repo.emit("check_suite", "completed", f"{run['app']['slug']}[bot]", check_suite=suite)
    return shown(run)


def suites(repo, sha):
    """One for each app that has a check run on the commit, and those that have none."""
    yield from (suite for suite in repo.empty_suites if suite["head_sha"] == sha)
    latest = {run["name"]: run for run in repo.check_runs if run["head_sha"] == sha}.values()
    branch = next((name for name, tip in repo.branches.items() if tip == sha), None)
    for id in {run["app"]["id"] for run in latest}:
        runs = [run for run in latest if run["app"]["id"] == id]
        ended = all(run["status"] == "completed" for run in runs)
        bad = [
            r["conclusion"]
            for r in runs
            if r["conclusion"] not in ("success", "neutral", "skipped")
        ]
        yield {
            "id": id,
            "app": runs[0]["app"],
            "head_sha": sha,
            "head_branch": branch,
            "status": "completed" if ended else "in_progress",
            "conclusion": [*bad, "success"][0] if ended else None,
            "latest_check_runs_count": len(runs),
        }
