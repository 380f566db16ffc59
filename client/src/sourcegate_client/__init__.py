"""A typed client for Sourcegate. Its replies and errors, in `api`, are the very classes that the gateway uses."""

from sourcegate_client.api.errors import (
    Forbidden,
    Invalid,
    NotFound,
    SourcegateError,
    Tampered,
    TooLarge,
    TooMany,
    TooSlow,
    Unauthenticated,
    Unavailable,
)
from sourcegate_client.clients import AsyncClient, Client
from sourcegate_client.proofs import check_proof

__all__ = [
    "AsyncClient",
    "Client",
    "Forbidden",
    "Invalid",
    "NotFound",
    "SourcegateError",
    "Tampered",
    "TooLarge",
    "TooMany",
    "TooSlow",
    "Unauthenticated",
    "Unavailable",
    "check_proof",
]
