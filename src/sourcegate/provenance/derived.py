"""What an entry adds to the tables beside the log."""

from collections.abc import Mapping
from typing import Any

from sourcegate.catalog.encoding import dump, load
from sourcegate.catalog.tallies import DAY, HOUR, Delivery, Derived

VIEWER = "console:"
"""In the entry of a view-as, the agent is this and the viewer's name."""


def viewer_of(user: str | None, agent: str | None, door: str) -> str | None:
    """Who really read, if an entry's user was only viewed as."""
    is_viewed = door == "console" and agent and agent.startswith(VIEWER) and agent != f"{VIEWER}{user}"
    return agent.removeprefix(VIEWER) if agent and is_viewed else None


def chunks_of(served: dict[str, Any]) -> list[int]:
    """Those of a passage as the log has it."""
    return [served["chunk"], *served.get("further", ())]


def documents_of(reply: str | None, detail: str) -> set[str]:
    """Those that an entry served or changed."""
    if reply is None:
        return set(load(detail).get("documents", ()))
    return {served["document"] for served in load(reply)["served"]}


def derive(entry: Mapping[str, Any]) -> Derived:
    at, user, agent = entry["at"], entry["user"], entry["agent"]
    served = load(entry["reply"])["served"] if entry["reply"] else ()
    viewed = viewer_of(user, agent, entry["door"]) is not None
    passages: dict[int, list[list[object]]] = {}
    for one in served:
        passages.setdefault(one["version_id"], []).append([one["citation"], *chunks_of(one)])
    documents = () if viewed else {one["document"] for one in served}
    return Derived(
        at,
        (at // HOUR, entry["action"], entry["outcome"]),
        [(at // DAY, document) for document in documents],
        [
            Delivery(version, user or "", agent or "", entry["seq"], viewed, dump(own))
            for version, own in passages.items()
        ],
    )
