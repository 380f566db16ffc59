"""How the index is, for probes, metrics and `status`."""

from collections.abc import Sequence
from typing import NamedTuple

from sourcegate.api.syncing import IndexState


class Health(NamedTuple):
    state: IndexState
    cause: str | None = None
    failing_since: int | None = None
    """When Qdrant stopped taking changes."""
    unwritten: int = 0
    """Points that were set aside, of all tenants."""
    documents: Sequence[str] = ()
    """Those that they belong to, of the tenant that asked."""
