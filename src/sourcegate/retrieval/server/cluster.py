"""The way to a Qdrant server, and what concerns all of its collections."""

import re
import ssl
import warnings
from typing import Any
from urllib.parse import urlsplit

from qdrant_client import QdrantClient

from sourcegate.api.errors import Invalid, Unavailable
from sourcegate.retrieval.server.calls import READING, WRITING, call
from sourcegate.settings import Settings

OLDEST_SERVER = (1, 19)

# On a private network that is the operator's choice, and the client would repeat it at every command.
warnings.filterwarnings("ignore", "Api key is used with an insecure connection")


class Cluster:
    def __init__(self, settings: Settings) -> None:
        url, key, ca_file = settings.qdrant_url, settings.qdrant_api_key, settings.qdrant_ca_file
        assert url is not None
        self.shards, self.replicas = settings.qdrant_shards, settings.qdrant_replicas
        try:
            trust = ssl.create_default_context(cafile=ca_file) if ca_file else True
        except OSError as error:
            raise Invalid(
                f"SOURCEGATE_QDRANT_CA_FILE can't be read ({error.strerror}). Name a file of PEM certificates."
            ) from None
        try:
            options: dict[str, Any] = {
                "port": None if urlsplit(url).scheme == "https" else 6333,
                "api_key": key and key.get_secret_value().strip(),
                "verify": trust,
                "check_compatibility": False,
            }
            self.reader, self.writer = (QdrantClient(url, timeout=one.timeout, **options) for one in (READING, WRITING))
        except ValueError as error:
            raise Invalid(f"SOURCEGATE_QDRANT_URL is wrong ({error}). Write http://HOST:6333.") from None

    def check(self) -> str:
        """Raises Unavailable unless it answers, is new enough and takes the key. Returns its version."""
        version = call(self.reader.info, READING).version
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_SERVER:
            raise Unavailable(f"Qdrant {version} is too old for Sourcegate. Upgrade it to 1.19 or later.")
        self.names()  # Anyone may ask for the version.
        return version

    def names(self) -> list[str]:
        return [one.name for one in call(self.reader.get_collections, READING).collections]

    def drop(self, name: str) -> None:
        call(lambda: self.writer.delete_collection(name), WRITING)

    def close(self) -> None:
        self.reader.close()
        self.writer.close()
