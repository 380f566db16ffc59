"""One request to a Qdrant server: what its failures mean, and which of them are worth another try."""

import random
import time
from collections.abc import Callable
from json import JSONDecodeError
from typing import NamedTuple, TypeVar

from pydantic import ValidationError
from qdrant_client.common.client_exceptions import QdrantException, ResourceExhaustedResponse
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from sourcegate.api.errors import Unavailable
from sourcegate.telemetry.metrics import QDRANT_FAILURES

T = TypeVar("T")


class Passing(Unavailable):
    """The same request may well succeed in a moment."""


class Throttled(Unavailable):
    """It will, after `retry_after`."""


class Refused(Unavailable):
    """The request will never succeed as it stands. A part of it may."""


class Missing(Passing):
    """The collection is lost, or else the peer that was asked has not heard of it yet."""


class Exists(Unavailable):
    pass


class Patience(NamedTuple):
    timeout: int
    pauses: tuple[float, ...]
    """Before each further try after a passing failure."""
    throttled: float
    """How long, in all, to wait as `Retry-After` asks."""


READING = Patience(5, (0.05,), 2)
WRITING = Patience(120, (0.1, 0.4), 180)


def call(request: Callable[[], T], patience: Patience) -> T:
    """Every request that Sourcegate makes can safely be made twice."""
    pauses, allowed = iter(patience.pauses), patience.throttled
    while True:
        try:
            return _once(request)
        except Throttled as error:
            if (allowed := allowed - error.retry_after) < 0:
                raise
            time.sleep(error.retry_after)
        except Passing:
            if (pause := next(pauses, None)) is None:
                raise
            time.sleep(pause * random.uniform(0.5, 1))


def _once(request: Callable[[], T]) -> T:
    try:
        return request()
    except (ApiException, QdrantException, JSONDecodeError) as error:
        failure = _meaning(error)
        if not isinstance(failure, Exists):
            QDRANT_FAILURES.labels(type(failure).__name__.lower()).inc()
        raise failure from error


def _meaning(error: Exception) -> Unavailable:
    """The body of a response can quote the request, so none is passed on."""
    if isinstance(error, ResourceExhaustedResponse):
        throttled = Throttled("Qdrant's rate limit was reached. Raise it, or try again later.")
        throttled.retry_after = max(1, error.retry_after_s)
        return throttled
    if not isinstance(error, UnexpectedResponse):
        source = getattr(error, "source", error)
        if isinstance(source, JSONDecodeError | ValidationError):
            return Passing("What answers at SOURCEGATE_QDRANT_URL is not Qdrant. Check the address, and any proxy.")
        if "CERTIFICATE_VERIFY_FAILED" in str(source):
            return Unavailable("Qdrant's certificate is not trusted. Set SOURCEGATE_QDRANT_CA_FILE to its issuer's.")
        cause = type(source).__name__
        kind = Unavailable if cause.endswith("Timeout") else Passing  # It has had all the time that there is.
        return kind(f"Qdrant failed ({cause}). Check that it is up, and SOURCEGATE_QDRANT_URL.")
    status, cause = error.status_code, f"status {error.status_code}"
    if status in (401, 403):
        return Unavailable(
            f"Qdrant failed ({cause}). Set SOURCEGATE_QDRANT_API_KEY to a key that may manage collections."
        )
    if status == 404 and b"Collection" in error.content:
        return Missing("Qdrant has lost the collection. It is built again from the catalog, so try again in a moment.")
    if status == 409:
        return Exists()
    # A 429 without Retry-After is for a request that costs more than the rate limit could ever allow.
    if status in (400, 404, 413, 422, 429):
        return Refused(f"Qdrant refused a request ({cause}). Check its limits, and those of any proxy before it.")
    return Passing(f"Qdrant failed ({cause}). Check that its nodes are up, and have disk space.")
