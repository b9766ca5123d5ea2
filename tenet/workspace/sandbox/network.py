"""A sandbox's network: slirp4netns reaches public hosts, and nftables blocks private addresses.

The rules live in a namespace above the sandbox's own, so nothing inside it can change them.
"""

import ipaddress
import os
import re
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil

from ...errors import ConfigError, TenetError
from ...text import one_line, render
from .registries import RegistryAccess

PRIVATE_NETWORKS = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
    "168.63.129.16",  # Azure's host services, on a public address
)
PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
PUBLIC_REGISTRIES = ("pypi.org:443", "files.pythonhosted.org:443", "registry.npmjs.org:443")
SETTINGS_FILE, PROXY = re.compile(r"(conf|ini|toml|rc)$"), re.compile(r"(?i)(https?|all)_proxy")
URL = re.compile(r"\b((?:https?|socks5h?)://)(?:[^/\s]*@)?([\w.-]+(?::\d{1,5})?)")
HOLD = 'eval "$1" && nft -f - <<< "$2" && echo >&"$3" && exec cat'
ROUTE_LOOPBACK = "echo 1 > /proc/sys/net/ipv4/conf/all/route_localnet"


class NoNetwork(TenetError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The sandbox's network can't start: {cause}. It needs slirp4netns and nftables "
            "(sudo apt-get install slirp4netns nftables) and the right to open /dev/net/tun."
        )


@dataclass(frozen=True, order=True)
class AllowedAddress:
    network: ipaddress.IPv4Network
    port: int  # 0 for all


def allowed_addresses(places: Iterable[str]) -> list[AllowedAddress]:
    """From URLs, HOST[:PORT] and networks such as 10.1.0.0/16."""
    found = set()
    for place in places:
        try:
            if "/" in place and "://" not in place:
                found.add(AllowedAddress(ipaddress.IPv4Network(place, strict=False), 0))
                continue
            url = urlsplit(place if "://" in place else f"//{place}")
            port = url.port or PORTS.get(url.scheme, 0)
            addresses = socket.gethostbyname_ex(url.hostname or "")[2]
        except OSError:
            continue  # a name that does not resolve needs no rule
        except ValueError:
            raise ConfigError(
                f"TENET_SANDBOX_ALLOW: {place} is not HOST, HOST:PORT or an IPv4 network."
            ) from None
        found |= {AllowedAddress(ipaddress.IPv4Network(address), port) for address in addresses}
    return sorted(found)


def registry_urls(access: RegistryAccess) -> tuple[str, ...]:
    """The registries and proxies that this machine is set up to use."""
    settings = [path for path in access.files if SETTINGS_FILE.search(path.name)]
    proxies = [
        v if "://" in v else f"http://{v}" for k, v in access.env.items() if PROXY.fullmatch(k)
    ]
    texts = [*access.env.values(), *proxies, *(p.read_text(errors="replace") for p in settings)]
    return tuple({"".join(found) for found in URL.findall("\n".join(texts))})


def ruleset(allowed: list[AllowedAddress]) -> str:
    cards = psutil.net_if_addrs().values()
    own = [each.address for card in cards for each in card if each.family == socket.AF_INET]
    closed = ipaddress.collapse_addresses(map(ipaddress.IPv4Network, (*PRIVATE_NETWORKS, *own)))
    return render("sandbox/rules.nft", allowed=allowed, closed=list(closed))


@contextmanager
def filtered_network(allowed: list[AllowedAddress]) -> Iterator[int]:
    """Yields a process whose namespaces a sandbox can join. All of it ends with this process."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])
    for program in ("slirp4netns", "nft"):
        if not shutil.which(program, path=path):
            raise NoNetwork(f"{program} is not installed")
    loopback = any(opening.network.is_loopback for opening in allowed)
    hold = ["bash", "--norc", "-c", HOLD, "tenet", ROUTE_LOOPBACK * loopback, ruleset(allowed)]
    options = ["--configure", "--mtu=65520", "--enable-seccomp", "--exit-fd=0"]
    options += ["--disable-host-loopback"] * (not loopback)
    with ExitStack() as stack:
        holder = _started(stack, ["unshare", "-Urn", *hold], path)
        _started(stack, ["slirp4netns", *options, str(holder), "tap0", "--ready-fd"], path)
        yield holder


def _started(stack: ExitStack, argv: list[str], path: str) -> int:
    """Start a program, and wait until it writes to the descriptor given as its last argument."""
    reading, writing = os.pipe()
    said = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with os.fdopen(reading, "rb") as ready:
        with os.fdopen(writing, "wb"):
            process = subprocess.Popen(
                [*argv, str(writing)],
                stdin=subprocess.PIPE,
                stdout=said,
                stderr=said,
                env={"PATH": path},
                pass_fds=[writing],
                start_new_session=True,
            )
        stack.enter_context(process)
        stack.callback(process.kill)
        if not ready.read(1):
            said.seek(0)
            raise NoNetwork(one_line(said.read().decode(errors="replace")))
    return process.pid
