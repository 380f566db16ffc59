"""Every setting. Each is read from the environment variable SOURCEGATE_ + its name."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from platformdirs import user_cache_path
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from sourcegate.api.errors import Invalid, describe
from sourcegate.api.fields import Level
from sourcegate.api.principals import EVERYONE, principal, split_typed

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
DEFAULT_PORT = 8420
CATALOG_FILE = "catalog.sqlite3"

# No shared-secret algorithm: with one, the provider's public key would sign tokens.
Algorithm = Literal["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
# RFC 6749, section 3.3. These can stand between the quotes of a challenge as they are.
OAuthScope = Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]


def _secure(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" and (parts.scheme, parts.hostname) not in (("http", "localhost"), ("http", "127.0.0.1")):
        raise Invalid("anyone on the way could swap its keys. Use an https:// address")
    return url


def _address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[\w.~-]+)*/?", url, re.ASCII):
        raise Invalid("it is not a plain web address. Write one such as https://docs.example.com/sourcegate")
    return url.rstrip("/")


def _origin(typed: str) -> str:
    """As a browser sends it: in lower case, and without a usual port."""
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[^\s/?#@*]+", origin := typed.lower().rstrip("/")):
        raise Invalid("it is not an origin. Write each in full and with no path, such as https://chat.example.com")
    return re.sub(r"^(https://.+):443$|^(http://.+):80$", r"\1\2", origin)


def _endpoint(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w.~/-]*)?", url := url.strip(), re.ASCII):
        raise Invalid("it is not a plain web address. Write one such as http://127.0.0.1:11434/v1")
    return url.rstrip("/").removesuffix("/chat/completions")


def _bearer(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", secret := key.get_secret_value().strip()):
        raise Invalid("it holds a space or a character that no key has. Copy it again")
    return SecretStr(secret)


def _holders(typed: object) -> object:
    named = [principal(one) for one in split_typed(typed, is_item=True)] if isinstance(typed, str) else typed
    if isinstance(named, list) and EVERYONE in named:
        raise Invalid("it would give this to everyone who can sign in. Name a group")
    return named


Holders = Annotated[list[str], NoDecode, BeforeValidator(_holders)]


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SOURCEGATE_", env_ignore_empty=True)

    store: Path = Path(".sourcegate")
    database_url: SecretStr | None = None
    log_key_file: Path | None = None
    qdrant_url: str | None = None
    qdrant_api_key: SecretStr | None = None
    qdrant_ca_file: Path | None = None
    qdrant_shards: int | None = Field(default=None, ge=1)
    qdrant_replicas: int | None = Field(default=None, ge=1)

    cache: Path = Field(default_factory=lambda: user_cache_path("sourcegate"))
    model: str | None = None
    floor: float | None = Field(default=None, ge=-1, le=1)
    reranker: str | None = None
    device: Literal["cpu", "cuda"] = "cpu"
    timezone: ZoneInfo | None = None
    withhold_instructions: bool = False
    query_retention_days: int | None = Field(default=None, ge=0)
    public_url: Annotated[str, AfterValidator(_address)] | None = None
    allowed_origins: Annotated[list[Annotated[str, AfterValidator(_origin)]], NoDecode, BeforeValidator(_words)] = []

    llm_url: Annotated[str, AfterValidator(_endpoint)] | None = None
    llm_model: str | None = None
    llm_api_key: Annotated[SecretStr, AfterValidator(_bearer)] | None = None
    llm_ceiling: Level = "internal"
    llm_window: int = Field(default=8192, ge=1024, le=10_000_000)
    llm_seconds: float = Field(default=120, gt=0)
    llm_concurrent: int = Field(default=16, ge=1)

    max_body_bytes: int = Field(default=4 * 2**20, ge=1)
    max_admin_body_bytes: int = Field(default=64 * 2**20, ge=1)
    max_body_seconds: float = Field(default=60, gt=0)
    max_uploads: int = Field(default=64, ge=1)
    max_upload_bytes: int = Field(default=2**30, ge=1)
    max_query_characters: int = Field(default=8000, ge=1)
    max_batch: int = Field(default=1000, ge=1)
    rate_per_second: float = Field(default=1000, gt=0)
    rate_burst: int = Field(default=2000, ge=1)
    max_concurrent: int = Field(default=32, ge=1)
    max_queue: int = Field(default=128, ge=0)
    max_queue_seconds: float = Field(default=5, gt=0)
    shutdown_seconds: int = Field(default=25, ge=0)
    metrics_token: SecretStr | None = Field(default=None, min_length=16)
    log_level: Literal["debug", "info"] = "info"

    oidc_issuer: Annotated[str, AfterValidator(_secure)] | None = None
    oidc_audience: Annotated[list[str], NoDecode, BeforeValidator(_words)] = []
    oidc_scopes: Annotated[list[OAuthScope], NoDecode, BeforeValidator(_words)] = ["openid", "profile", "email"]
    oidc_accept_id_tokens: bool = False
    oidc_algorithms: Annotated[list[Algorithm], NoDecode, BeforeValidator(_words)] = ["RS256", "ES256"]
    oidc_user_claim: str = "sub"
    oidc_user_ignores_case: bool = False
    oidc_groups_claim: str = "groups"
    oidc_tenant_claim: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None

    console_administrators: Holders = []
    console_auditors: Holders = []
    console_view_as: Holders = []
    session_minutes: int = Field(default=480, ge=1, le=30 * 24 * 60)

    def allows(self, origin: str, own_address: str) -> bool:
        return origin in (*self.allowed_origins, _origin("/".join(own_address.split("/")[:3])))

    @model_validator(mode="after")
    def _llm_is_named(self) -> Self:
        if self.llm_url and not self.llm_model:
            raise Invalid("SOURCEGATE_LLM_URL is set, and no model is named. Set SOURCEGATE_LLM_MODEL")
        return self

    @model_validator(mode="after")
    def _audience_is_checked(self) -> Self:
        if self.oidc_issuer and not (self.oidc_audience or self.oidc_client_id):
            raise Invalid("SOURCEGATE_OIDC_AUDIENCE is not set, so a token for any service would pass. Set it")
        if self.oidc_client_id and not self.oidc_issuer:
            raise Invalid("SOURCEGATE_OIDC_CLIENT_ID is set, and no provider is named. Set SOURCEGATE_OIDC_ISSUER")
        return self


def load_settings(store: str | None = None) -> Settings:
    try:
        return Settings(store=Path(store).expanduser()) if store else Settings()
    except ValidationError as error:
        named = [
            {**problem, "loc": [f"SOURCEGATE_{name}".upper() for name in problem["loc"][:1]]}
            for problem in error.errors()
        ]
        raise Invalid(describe(named)) from None
