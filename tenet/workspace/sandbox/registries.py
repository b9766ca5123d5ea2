"""How this machine reaches package registries. Only setup gets these settings."""

import configparser
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import yaml

from ...errors import ConfigError

NETWORK = re.compile(
    r"(?i)(http|https|all|no)_proxy|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO"
)
REGISTRY = re.compile(
    r"(?i)PIP_(.*INDEX.*|FIND_LINKS|TRUSTED_HOST|.*CERT|PROXY|.*TIMEOUT|RETRIES|CONSTRAINT)"
    r"|UV_(.*INDEX.*|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|HTTP_.*|.*_MIRROR)"
    r"|npm_config_(.*registry|.*proxy|ca|cafile|strict.ssl|.*_auth.*)|YARN_.*(REGISTRY|AUTH).*"
    r"|COREPACK_NPM_.*|POETRY_(HTTP_BASIC|REPOSITORIES|CERTIFICATES)_.*|CONDA_CHANNEL_ALIAS"
    r"|GO(PROXY|PRIVATE|SUMDB|NOSUMDB|NOPROXY)|CARGO_(REGISTRIES|HTTP)_.*"
)
# Tool: its variable for a file, and the places of the files, the strongest last.
FILES = {
    "PIP_CONFIG_FILE": (
        "/etc/xdg/pip/pip.conf",
        "/etc/pip.conf",
        "~/.pip/pip.conf",
        "~/.config/pip/pip.conf",
    ),
    "UV_CONFIG_FILE": ("/etc/uv/uv.toml", "~/.config/uv/uv.toml"),
    "NPM_CONFIG_USERCONFIG": ("~/.npmrc",),
    "CONDARC": ("/etc/conda/.condarc", "~/.config/conda/.condarc", "~/.condarc"),
}
CONDA = "https://conda.anaconda.org"
PIP_TO_UV = {"index-url": "UV_DEFAULT_INDEX", "extra-index-url": "UV_EXTRA_INDEX_URL"}
NAMED_PATH = re.compile(
    r"(?im)(?:cert|cafile|ca_bundle|cainfo|links|constraint)\w*\s*=[\s\"'\[]*(/[^\s\"',]+)"
    r"|file://(/[^\s\"',]+)"
)
CREDENTIAL = re.compile(
    r"(?im)://(?:[^/\s:@]*:)?([^/\s@]+)@|(?:token|password|_auth)\s*=\s*[\"']?([^\s\"'$]+)"
)


@dataclass(frozen=True)
class RegistryAccess:
    env: dict[str, str] = field(repr=False)
    files: tuple[Path, ...]
    credentials: tuple[str, ...] = field(default=(), repr=False)


def network_access() -> RegistryAccess:
    """Proxies and certificates alone, for a coder that may use the network."""
    return _access({k: v for k, v in os.environ.items() if NETWORK.fullmatch(k)}, [])


def registry_access() -> RegistryAccess:
    env = {k: v for k, v in os.environ.items() if NETWORK.fullmatch(k) or REGISTRY.fullmatch(k)}
    found = {}
    for variable, places in FILES.items():
        given = os.environ.get(variable) or os.environ.get(variable.lower()) or ""
        found[variable] = _existing([*places, given])
    env |= {variable: str(paths[-1]) for variable, paths in found.items() if paths}
    if not any("INDEX" in name for name in env if name.startswith("UV_")):
        env |= _for_uv(found["PIP_CONFIG_FILE"], env)
    return _access(env, [path for paths in found.values() for path in paths])


def conda_channel(access: RegistryAccess) -> str:
    """The address of conda-forge, or of the mirror that this machine's conda settings name."""
    file = access.env.get("CONDARC")
    try:
        settings = (yaml.safe_load(Path(file).read_bytes()) if file else None) or {}
        mirrors = settings.get("mirrored_channels", {}).get("conda-forge", [])
        listed = [url for url in settings.get("channels", []) if url.endswith("/conda-forge")]
        server = access.env.get("CONDA_CHANNEL_ALIAS") or settings.get("channel_alias", CONDA)
        server = settings.get("custom_channels", {}).get("conda-forge", server)
        return str([*mirrors, *listed, f"{server.rstrip('/')}/conda-forge"][0])
    except (yaml.YAMLError, AttributeError, TypeError):
        raise ConfigError(f"conda's configuration can't be read: check {file}.") from None


def _access(env: dict[str, str], files: list[Path]) -> RegistryAccess:
    lines = [f"{name}={value}" for name, value in env.items()]
    text = "\n".join([*lines, *(path.read_text(errors="replace") for path in files)])
    named = _existing("".join(match) for match in NAMED_PATH.findall(text))
    # A local index links to files beside its `simple` folder.
    beside = {path.parent for path in named if path.name == "simple"}
    named += [folder for folder in beside if not Path.home().is_relative_to(folder)]
    credentials = {unquote("".join(match)) for match in CREDENTIAL.findall(text)}
    return RegistryAccess(env, tuple(sorted({*files, *named})), tuple(credentials))


def _for_uv(files: list[Path], env: dict[str, str]) -> dict[str, str]:
    """Tenet installs with uv, which reads none of pip's settings."""
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read(files, encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise ConfigError(f"pip's configuration can't be read: {error}") from None
    tables = [parser[name] for name in ("global", "install") if name in parser]
    pip = {key.replace("_", "-"): value for table in tables for key, value in table.items()}
    pip |= {k[4:].lower().replace("_", "-"): v for k, v in env.items() if k.startswith("PIP_")}
    remote = {
        key: [u for u in pip.get(key, "").split() if u.startswith("http")] for key in PIP_TO_UV
    }
    found = {PIP_TO_UV[key]: " ".join(urls) for key, urls in remote.items() if urls}
    if "cert" in pip and "SSL_CERT_FILE" not in env:
        found["SSL_CERT_FILE"] = pip["cert"]
    if "trusted-host" in pip:
        found["UV_INSECURE_HOST"] = " ".join(pip["trusted-host"].split())
    return found


def _existing(names: Iterable[str]) -> list[Path]:
    paths = [Path(name).expanduser() for name in names if name and name != os.devnull]
    return [path for path in paths if os.access(path, os.R_OK)]
