"""Who is asking, as their credential says."""

from typing import Literal, NamedTuple

from sourcegate.acl.rules import Sensitivity


class Identity(NamedTuple):
    tenant: str
    door: str
    role: Literal["reader", "administrator", "auditor", "owner"]
    """Whoever can open the store's files is its owner, and may do anything as anyone."""
    user: str | None = None
    agent: str | None = None
    key: str | None = None
    groups: tuple[str, ...] = ()
    """Those that a token claims, beside those in the directory."""
    groups_claim: Literal["whole", "absent", "left_out"] = "whole"
    """`left_out` is a provider saying that the groups were too many for the token."""
    acts_for: tuple[str, ...] = ()
    """If any, the user must count as one of these."""
    ceiling: Sensitivity | None = None
    paths: tuple[str, ...] = ()
