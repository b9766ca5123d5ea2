"""What is wrong with this installation. `tenet doctor` and the operator's page both show these."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import TypeVar

from redis import RedisError
from rq import Worker
from sqlalchemy import func, select

from ..errors import TenetError
from ..service.context import Service
from ..service.queues import EVENT, Lane
from ..store.tables import TicketRow
from ..text import listing, one_line, render
from ..workspace.sandbox.bubblewrap import check_sandbox, kernel_limits
from ..workspace.sandbox.network import NoNetwork, filtered_network
from . import form_values, registration

LEVELS = ("", "read", "write", "admin")
OPTIONAL = "actions"  # the one permission that Tenet works without
LOW_GB, FULL_GB = 5, 1
PAGE_SECONDS = 5  # how long a page waits for GitHub or Anthropic
T = TypeVar("T")
log = logging.getLogger(__name__)


class Severity(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


Outcome = tuple[Severity, str]


@dataclass(frozen=True)
class Diagnosis:
    name: str
    state: Severity
    detail: str


def examine(service: Service, seconds: float | None = None) -> list[Diagnosis]:
    """The checks that ask other services run side by side, and get `seconds` to answer."""
    remote = {
        "GitHub credentials": _credentials,
        "Anthropic key": _anthropic,
        "Permissions": _permissions,
        "Who can sign in": _visibility,
        "Public URL": _public_url,
        "Last delivery": _last_delivery,
    }
    local = {"Workers": _workers, "Sandbox": _sandbox, "Sandbox limits": _limits, "Disk": _disk}
    with suppress(TenetError):  # the checks report it
        service.configured()  # opens the database now, and not in several threads at once
    asked = {name: in_background(partial(_run, check, service)) for name, check in remote.items()}
    wait(asked.values(), seconds)
    late = Severity.WARNING, f"No answer within {seconds} seconds. `tenet doctor` waits longer."
    found = {name: answer.result() if answer.done() else late for name, answer in asked.items()}
    found |= {name: _run(check, service) for name, check in local.items()}
    return [Diagnosis(name, *outcome) for name, outcome in found.items()]


def in_background(work: Callable[[], T]) -> Future[T]:
    """So that a page can stop waiting. The work itself ends at its request's timeout."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future


def _run(check: Callable[[Service], Outcome], service: Service) -> Outcome:
    needs_app = check in (_permissions, _visibility, _public_url, _last_delivery)
    try:
        if needs_app and service.missing_credentials():
            return Severity.SKIPPED, "Needs a GitHub App."
        return check(service)
    except TenetError as error:
        return Severity.FAILED, str(error)
    except Exception:  # such as a proxy's answer in place of GitHub's
        log.exception("a check of the installation could not be finished")
        return Severity.FAILED, "This check met an answer that it did not expect. See the log."


def _credentials(service: Service) -> Outcome:
    settings, missing = service.configured(), service.missing_credentials()
    if not (settings.app_id or settings.private_key):
        return Severity.WARNING, "No GitHub App yet. Open the link that `tenet serve` prints."
    if missing:
        return Severity.FAILED, f"Set {' and '.join(missing)}."
    app = service.app()
    said = f"GitHub knows the app as {app.identity['slug']}, owned by {app.owner}."
    if settings.client_id and settings.client_secret:
        return Severity.OK, said
    return Severity.WARNING, f"{said} Signing in needs TENET_CLIENT_ID and TENET_CLIENT_SECRET."


def _anthropic(service: Service) -> Outcome:
    settings = service.configured()
    if settings.anthropic_api_key is None:
        return Severity.WARNING, (
            "No key, so only command coders and repositories with their own key can run. "
            "Add one on the operator's page, or set ANTHROPIC_API_KEY."
        )
    form_values.check_anthropic_key(settings)
    return Severity.OK, "Anthropic accepts the key."


def _permissions(service: Service) -> Outcome:
    app = service.app()
    if lacking := list(lacking_permissions(app.identity)):
        return Severity.FAILED, f"The app lacks {listing(lacking, 10)}. Add that on GitHub."
    listed = app.api().pages("/app/installations")
    installations = [each for each in listed if service.serves(app, registration.account_of(each))]
    for each in installations:
        account = registration.account_of(each)
        if lacking := list(lacking_permissions(each)):
            return Severity.FAILED, f"{account} has yet to approve {listing(lacking, 10)}."
        if each["suspended_at"]:
            return Severity.WARNING, f"{account} has suspended the app."
    if not installations:
        return Severity.WARNING, "The app is not installed yet on an account that Tenet serves."
    if any(OPTIONAL not in each["permissions"] for each in (app.identity, *installations)):
        return Severity.WARNING, (
            f"Without {OPTIONAL}: read, Tenet can't read the logs of failing jobs. "
            "Add that on GitHub, and approve it for each installation."
        )
    return Severity.OK, "The app and its installations have all that app.yml asks for."


def _visibility(service: Service) -> Outcome:
    if advice := registration.visibility_advice(service.app()):
        return Severity.WARNING, advice
    return Severity.OK, "Nothing shows that the app is private, which would keep collaborators out."


def _public_url(service: Service) -> Outcome:
    settings = service.configured()
    hook = service.app().api().get("/app/hook/config").get("url")
    if not hook:
        return Severity.FAILED, "The app has no webhook URL. Set it in its settings on GitHub."
    if settings.github_url == registration.GITHUB and registration.is_private(hook):
        return Severity.FAILED, f"GitHub can't reach {hook}. Use a public address or a tunnel."
    if not settings.public_url:
        return Severity.WARNING, "Set TENET_PUBLIC_URL, so that scorecards link to these pages."
    if hook != f"{settings.public_url}/webhook":
        return Severity.WARNING, f"GitHub delivers to {hook}, but Tenet is {settings.public_url}."
    return Severity.OK, f"GitHub delivers to {hook}."


def _last_delivery(service: Service) -> Outcome:
    """Ask GitHub, since Tenet has no record of a delivery that never arrived."""
    for last in service.app().api().get("/app/hook/deliveries", per_page=1):
        at = datetime.fromisoformat(last["delivered_at"])
        said = f"The {last['event']} event of {at:%-d %b, %H:%M %Z}"
        if 200 <= last["status_code"] < 300:
            return Severity.OK, f"{said} was received."
        if last["status_code"] == 401:
            return Severity.FAILED, f"{said} was refused. Check TENET_WEBHOOK_SECRET."
        return Severity.FAILED, (
            f"{said} did not arrive: {one_line(last['status'])}. "
            "Check that the public URL leads to Tenet from outside your network."
        )
    return Severity.WARNING, "GitHub has sent nothing in the last three days."


def _workers(service: Service) -> Outcome:
    try:
        workers = Worker.all(service.queues.redis)
    except RedisError:
        state = Severity.WARNING if service.missing_credentials() else Severity.FAILED
        return state, "The queue does not answer. Start `tenet serve`."
    # A killed worker stays listed for minutes. A living one is given a job every few seconds.
    beats = [w.last_heartbeat for w in workers if Lane.EVENTS in w.queue_names()]
    if not any(beat and time.time() - beat.timestamp() < EVENT.timeout for beat in beats):
        return Severity.FAILED, "No worker takes events. Start `tenet serve` or `tenet worker`."
    with service.store.read() as session:
        unfinished = session.scalar(select(func.count()).where(TicketRow.is_open()))
    return Severity.OK, f"{len(workers)} up. Runs waiting or under way: {unfinished}."


def _sandbox(service: Service) -> Outcome:
    check_sandbox(service.settings.home)
    try:
        with filtered_network([]):
            return Severity.OK, "A sandbox starts on this machine, and so does its network."
    except NoNetwork as fault:
        return Severity.WARNING, f"The service can't install a project's dependencies. {fault}"


def _limits(service: Service) -> Outcome:
    try:
        check_sandbox(service.settings.home)
    except TenetError:
        return Severity.SKIPPED, "Needs a sandbox."
    tried = kernel_limits(service.settings.home)
    held = [name for name in tried if tried[name]]
    loose = [name for name in tried if not tried[name]]
    said = render("messages/limits.md", held=held, loose=loose)
    return Severity.WARNING if loose else Severity.OK, one_line(said, 1000)


def _disk(service: Service) -> Outcome:
    home = service.settings.home
    free = shutil.disk_usage(home).free / 1e9
    said = f"{free:.1f} GB free under {home}."
    if free >= LOW_GB:
        return Severity.OK, said
    state = Severity.FAILED if free < FULL_GB else Severity.WARNING
    return state, f"{said} Make room, or lower TENET_CACHE_GB."


def lacking_permissions(has: dict[str, dict[str, str]]) -> Iterator[str]:
    """The permissions and events of app.yml that an app or an installation is without."""
    wanted = registration.app_yml()
    for name, level in wanted["default_permissions"].items():
        if name != OPTIONAL and LEVELS.index(has["permissions"].get(name, "")) < LEVELS.index(
            level
        ):
            yield f"{name}: {level}"
    yield from (f"the event {e}" for e in wanted["default_events"] if e not in has["events"])
