"""One name for a person whom the log knows by several."""

from collections.abc import Iterable

from sourcegate.catalog import directories
from sourcegate.identity.aliases import spelling
from sourcegate.identity.people import People


def person_of(people: People, logged: Iterable[str]) -> dict[str, str]:
    """By each name that a credential gave, the login that it means today."""
    if not directories.of_tenant(people.db, people.tenant):
        return {user: spelling(user) for user in logged}
    principals = {user: f"user:{spelling(user)}" for user in logged}
    people.prefetch(principals.values())
    return {user: people.name_of(principal).removeprefix("user:") for user, principal in principals.items()}
