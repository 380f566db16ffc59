"""Who is asking, as their credential says."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

from sourcegate.api.fields import Sensitivity


class Identity(NamedTuple):
    tenant: str
    door: str
    role: Literal["reader", "administrator", "auditor", "provisioner", "owner"]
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
    view_as: bool = False
    token: bool = False
    withhold: bool = False
    """Passages that read like instructions are hidden. It travels with a request that another process answers."""
    aliases: tuple[str, ...] = ()
    """The other names that a token gives its user, folded. They can take access away, and never grant it."""
    address: str = ""
    """Where citations open, if another process than the one that was asked answers."""

    @property
    def holder(self) -> Hashable:
        """Whose limits a request counts against. A new token brings no new allowance."""
        return self.key or (self.tenant, self.user, self.agent)

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Identity":
        """From JSON."""
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()})  # type: ignore[arg-type]

    def stated(self) -> dict[str, object]:
        """For JSON: the fields that differ from their defaults."""
        return {name: value for name, value in self._asdict().items() if value != self._field_defaults.get(name)}

    def limits(self) -> dict[str, object]:
        """What, beside the user's name, decides what is read."""
        named = ("groups", "groups_claim", "acts_for", "ceiling", "paths", "withhold", "aliases")
        return {name: value for name, value in self.stated().items() if name in named}
