"""Every setting. Each is read from the environment variable SOURCEGATE_ + its name."""

from pathlib import Path
from zoneinfo import ZoneInfo

from platformdirs import user_cache_path
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from sourcegate.errors import Invalid, describe

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
CATALOG_FILE = "catalog.sqlite3"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SOURCEGATE_", env_ignore_empty=True)

    store: Path = Path(".sourcegate")
    cache: Path = Field(default_factory=lambda: user_cache_path("sourcegate"))
    model: str | None = None
    timezone: ZoneInfo | None = None


def load_settings(store: str | None = None) -> Settings:
    try:
        return Settings(store=Path(store).expanduser()) if store else Settings()
    except ValidationError as error:
        named = [
            {**problem, "loc": [f"SOURCEGATE_{name}".upper() for name in problem["loc"][:1]]}
            for problem in error.errors()
        ]
        raise Invalid(describe(named)) from None
