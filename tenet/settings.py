"""The installation's settings, from the environment."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from .config.models import Dollars
from .errors import ConfigError

Url = Annotated[str, AfterValidator(lambda url: url.strip().rstrip("/"))]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


def _runs_at_once() -> int:
    """A run mostly waits for the model, so memory limits them sooner than cores do."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(2, min(max(5, len(os.sched_getaffinity(0)) // 2), int(memory / 1.5e9)))


def home_folder() -> Path:
    """TENET_HOME, even where another setting is invalid."""
    return Path(os.environ.get("TENET_HOME") or "~/.local/share/tenet").expanduser().resolve()


class Price(BaseModel):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)


class Environment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TENET_",
        env_ignore_empty=True,
        str_strip_whitespace=True,
        validate_by_name=True,
        frozen=True,
    )

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except SettingsError as error:
            raise ConfigError(
                f"The environment holds a setting that is not JSON: {error}"
            ) from None
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            variable = name if name.isupper() else f"TENET_{name.upper()}"
            raise ConfigError(f"{variable}: {fault['msg']}.") from None


class Settings(Environment):
    home: Folder = Field(default_factory=home_folder)
    github_url: Url = "https://github.com"
    github_api_url: Url = "https://api.github.com"
    linear_url: Url = "https://api.linear.app/graphql"
    month_budget_usd: Dollars | None = None  # or else as the operator has set it on the pages
    concurrent_runs: int = Field(default_factory=_runs_at_once, ge=1)
    transcripts_gb: float = Field(default=2, ge=0)
    model_prices: dict[str, Price] = {}
    anthropic_api_key: SecretStr | None = Field(default=None, validation_alias="ANTHROPIC_API_KEY")
    anthropic_workspace_id: str | None = Field(
        default=None, validation_alias="ANTHROPIC_WORKSPACE_ID"
    )
    anthropic_base_url: Url | None = Field(default=None, validation_alias="ANTHROPIC_BASE_URL")

    @property
    def sqlite_url(self) -> str:
        return f"sqlite:///{self.home / 'tenet.db'}"

    @classmethod
    def load(cls) -> Self:
        settings = super().load()
        with suppress(OSError):
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(f"{settings.home}/.", os.R_OK | os.W_OK | os.X_OK):
            raise ConfigError(f"TENET_HOME: {settings.home} is not a folder that you can write to.")
        return settings
