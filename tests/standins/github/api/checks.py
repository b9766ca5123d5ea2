"""Check runs and commit statuses. `repo.check_runs` and `repo.statuses` hold them as dicts."""

from .. import check_runs, shapes
from ..web import Refusal, Response, found, operation
from .repos import REPO, commit_of

RUN = REPO + "/check-runs/{check_run_id}"


def _latest(items, key, sha_key, sha):
    return list({each[key]: each for each in items if each[sha_key] == sha}.values())


def all_green(repo, sha):
    runs = _latest(repo.check_runs, "name", "head_sha", sha)
    statuses = _latest(repo.statuses, "context", "sha", sha)
    outcomes = {run["conclusion"] for run in runs} | {status["state"] for status in statuses}
    return outcomes <= {"success", "neutral", "skipped"}


def _run(call):
    wanted = call.arguments["check_run_id"]
    return found(next((run for run in call.repo.check_runs if run["id"] == wanted), None))


def _fields(call):
    if not call.token.installation:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    return call.body


@operation(f"POST {REPO}/check-runs", "checks:write")
def create_run(call):
    if commit_of(call, call.body["head_sha"]) != call.body["head_sha"]:
        raise Refusal(422, f"No commit found for SHA: {call.body['head_sha']}")
    return check_runs.create(call.repo, shapes.app(call.github), _fields(call))


@operation(f"PATCH {RUN}", "checks:write")
def update_run(call):
    if _run(call)["app"]["id"] != call.github.app.id:
        raise Refusal(
            403, "Invalid app_id: a check run can only be changed by the app that made it"
        )
    return check_runs.update(call.repo, _run(call), _fields(call))


@operation(f"GET {RUN}", "checks:read")
def get_run(call):
    return check_runs.shown(_run(call))


@operation(f"GET {RUN}/annotations", "checks:read")
def list_annotations(call):
    return call.page(_run(call).get("annotations", []), dict)


@operation(f"GET {REPO}/actions/jobs/{{job_id}}/logs", "actions:read")
def job_log(call):
    """A job has the id of its check run. The answer is a redirect to a signed address."""
    jobs = (run for run in call.repo.check_runs if run["id"] == call.arguments["job_id"])
    return Response(302, headers={"Location": found(next(jobs, {}).get("log_url"))})


@operation(f"GET {REPO}/commits/{{ref}}/check-runs", "checks:read")
def list_runs(call):
    sha, query = commit_of(call, call.arguments["ref"]), call.query
    distinct = "id" if query.get("filter") == "all" else "name"
    runs = [
        run
        for run in reversed(_latest(call.repo.check_runs, distinct, "head_sha", sha))
        if query.get("check_name", run["name"]) == run["name"]
        and query.get("status", run["status"]) == run["status"]
        and int(query.get("app_id", run["app"]["id"])) == run["app"]["id"]
    ]
    return call.page(runs, check_runs.shown, "check_runs")


@operation(f"GET {REPO}/commits/{{ref}}/check-suites", "checks:read")
def list_suites(call):
    suites = check_runs.suites(call.repo, commit_of(call, call.arguments["ref"]))
    return call.page(list(suites), dict, "check_suites")


def _status(status):
    return {key: value for key, value in status.items() if key != "sha"}


@operation(f"POST {REPO}/statuses/{{sha}}", "statuses:write")
def create_status(call):
    return _status(call.repo.add_status(call.arguments["sha"], call.body, call.login))


@operation(f"GET {REPO}/commits/{{ref}}/statuses", "statuses:read")
def list_statuses(call):
    sha = commit_of(call, call.arguments["ref"])
    return call.page(_latest(call.repo.statuses, "id", "sha", sha)[::-1], _status)


@operation(f"GET {REPO}/commits/{{ref}}/status", "statuses:read")
def combined_status(call):
    sha = commit_of(call, call.arguments["ref"])
    statuses = _latest(call.repo.statuses, "context", "sha", sha)
    # A commit that has no statuses at all is "pending".
    states = {status["state"] for status in statuses}
    state = "success" if states == {"success"} else "pending"
    response = call.page(statuses, _status, "statuses")
    response.body |= {"sha": sha, "state": "failure" if states & {"error", "failure"} else state}
    return response
