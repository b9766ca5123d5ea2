"""A workflow's service containers, as servers that run inside the sandbox."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .tools import install_tool

SETTINGS = re.compile(
    r"POSTGRES_(USER|PASSWORD|DB|HOST_AUTH_METHOD|INITDB_ARGS)|(REDIS|VALKEY)_PASSWORD"
    r"|MYSQL_(USER|PASSWORD|ROOT_PASSWORD|DATABASE)|MONGO_INITDB_ROOT_(USERNAME|PASSWORD)"
)
TAG_VERSION = re.compile(r"(?:pg)?(\d+)")
PORT_MAPPING = re.compile(r"(?:.*:)?(\d+):(\d+)(?:/tcp)?")


@dataclass(frozen=True)
class DatabaseImage:
    kind: str  # as templates/sandbox/tenet-database names it
    port: int
    version: str = ">={}"  # which versions will do, from the major version in the image's tag
    tool: str = ""  # if it differs from the kind
    settings: tuple[str, ...] = ()


IMAGES = {
    "postgres": DatabaseImage("postgresql", 5432, "{}"),
    "postgis": DatabaseImage("postgresql", 5432, "{}", "postgis", ("EXTENSION=postgis",)),
    "pgvector": DatabaseImage("postgresql", 5432, "{}", "pgvector"),
    "mysql": DatabaseImage("mysql", 3306),
    "mariadb": DatabaseImage("mysql", 3306, ""),  # conda-forge has no MariaDB server
    "mongo": DatabaseImage("mongodb", 27017, "{}"),
    "redis": DatabaseImage("redis", 6379),
    "valkey": DatabaseImage("valkey", 6379),
    "memcached": DatabaseImage("memcached", 11211),
}


def database_service(
    image: str, env: Mapping[str, str], ports: Sequence[str]
) -> tuple[str, str] | None:
    """Entries for `[workspace] setup` and `services`. None for an image that Tenet can't run.

    `ports` are as the workflow gives them, such as 5433:5432.
    """
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    if not (known := IMAGES.get(name)):
        return None
    major = TAG_VERSION.match(tag)
    install = install_tool(
        known.tool or known.kind, known.version.format(major[1]) if major else ""
    )
    server = [known.kind, _port(ports, known.port)]
    named = {key.replace("MARIADB_", "MYSQL_"): value for key, value in env.items()}
    settings = [f"{key}={value}" for key, value in named.items() if SETTINGS.fullmatch(key)]
    create = shlex.join(["tenet-database", "create", *server, *settings, *known.settings])
    return f"{install} && {create}", shlex.join(["tenet-database", "start", *server])


def _port(ports: Sequence[str], usual: int) -> str:
    mappings = filter(None, (PORT_MAPPING.fullmatch(str(port)) for port in ports))
    return next((found[1] for found in mappings if int(found[2]) == usual), str(usual))
