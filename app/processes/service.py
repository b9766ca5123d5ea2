"""`serve`, `web` and `worker`: each checks what it needs, then supervises its processes."""

import fcntl
import logging
import os
import time
from pathlib import Path

from redis import RedisError

from tenet.admin import access
from tenet.errors import ConfigError, TenetError
from tenet.service import context
from tenet.service.queues import Lane, catch_up_now
from tenet.service.settings import ServiceSettings
from tenet.text import render
from tenet.workspace.sandbox.bubblewrap import check_sandbox

from .children import Pool
from .gunicorn import listen, web_pool
from .supervisor import redis_pool, start_logging, supervise, sweeper_pool
from .workers import worker_pools

ADDRESS = "address"  # a file in TENET_HOME
log = logging.getLogger(__name__)


def serve(host: str, port: int) -> None:
    service = _prepare()
    settings = service.settings
    check_sandbox(settings.home)
    _lock_home(settings.home)
    redis = None if settings.redis_url else redis_pool(settings.home / "redis")
    if redis is None:
        _reach_redis(service)
        catch_up_now(service.queues)
    pools = [*_workers(service), _web(service, host, port)]
    supervise(pools, redis, service.queues)


def web(host: str, port: int) -> None:
    _join_cluster(service := _prepare())
    supervise([_web(service, host, port)])


def link(host: str, port: int) -> str:
    """A new one-time link: at the address where the service last listened, if it ever has."""
    service = context.Service(ServiceSettings.load())
    known = service.settings.home / ADDRESS
    return _link(service, known.read_text() if known.exists() else _address(host, port))


def worker() -> None:
    _join_cluster(service := _prepare())
    check_sandbox(service.settings.home)
    log.info("Tenet is waiting for work")
    supervise(_workers(service), None, service.queues)


def _prepare() -> context.Service:
    start_logging()
    service = context.use(ServiceSettings.load())
    with service.store.read() as session:
        service.vault.check(session)
    if missing := service.missing_credentials():
        log.warning("GitHub can't use Tenet until it is set up, or has %s", ", ".join(missing))
    else:
        service.app().jwt()
    service.store.engine.dispose()  # SQL connections must not cross a fork
    return service


def _workers(service: context.Service) -> list[Pool]:
    return [*worker_pools(service, *Lane), sweeper_pool()]


def _web(service: context.Service, host: str, port: int) -> Pool:
    listener = listen(host, port)
    address = _address(host, listener.getsockname()[1])
    (service.settings.home / ADDRESS).write_text(address)
    log.info("Tenet is listening on %s for webhooks and people", address)
    if service.missing_credentials() or not access.has_operator(service.store):
        print(_link(service, address), flush=True)
    service.store.engine.dispose()
    return web_pool(listener)


def _address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _link(service: context.Service, address: str) -> str:
    here = address.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
    public, path = service.configured().public_url, access.new_operator_link(service.store)
    return render("messages/link.md", here=here, public=public, path=path)


def _join_cluster(service: context.Service) -> None:
    """Check what `web` and `worker` need in order to work with processes elsewhere."""
    _reach_redis(service)
    if service.store.engine.name == "sqlite":
        log.warning("Without a PostgreSQL DATABASE_URL, all parts must share one TENET_HOME")
    elif not service.settings.secret_key:
        log.warning("Give all machines one TENET_SECRET_KEY, or they can't share stored secrets")
    catch_up_now(service.queues)


def _reach_redis(service: context.Service) -> None:
    try:
        service.queues.redis.ping()
    except RedisError as error:
        if service.settings.redis_url:
            raise TenetError(f"Redis at REDIS_URL does not answer: {error}") from None
        raise ConfigError("Set REDIS_URL, or use `tenet serve`, which has its own.") from None


def _lock_home(home: Path) -> None:
    """Allow one `serve` for each home. Wait briefly, since a killed one's forks hold the lock."""
    lock = os.open(home / "serve.lock", os.O_RDONLY | os.O_CREAT, 0o600)
    for _ in range(20):
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
    raise TenetError(f"`tenet serve` is already running on {home}. Stop it, or set TENET_HOME.")
