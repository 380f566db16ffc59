"""A question, for one user on one date or for two side by side."""

from typing import NamedTuple

from sourcegate.api.reading import Evidence, Packet
from sourcegate.doors.console.pages.page import Facts
from sourcegate.doors.console.visit import Visit


class Side(NamedTuple):
    user: str | None
    packet: Packet
    doubts: list[str]


def search(visit: Visit) -> Facts:
    asked, sides = visit.asked, []
    wanted = [("as", "on")] if asked.get("q", "").strip() else []
    if wanted and (asked.get("as2") or asked.get("on2")):
        wanted.append(("as2" if asked.get("as2") else "as", "on2" if asked.get("on2") else "on"))
    for user_field, day_field in wanted:
        with visit.checking("q", query="q", as_of=day_field, **{"as": user_field}):
            user, day = asked.get(user_field), asked.get(day_field)
            packet = visit.ask("search", user, query=asked["q"], as_of=day, limit=asked.get("limit"), explain=True)
            sides.append(Side(user, packet, visit.doubts(user)))
    if visit.query.errors:
        sides = []
    return {"sides": sides, "apart": [*map(_apart, (visit, visit), sides, sides[::-1])] if sides[1:] else [{}]}


def _apart(visit: Visit, own: Side, other: Side) -> dict[int, str]:
    """By `ref`, why the other side could not have been given a passage. One that it only ranked lower has no reason."""
    given = "\n".join(one.text for one in other.packet.evidence)
    lacking = [one for one in own.packet.evidence if one.text not in given]
    closed = set()
    if lacking and own.user != other.user:
        # `verify` says whether they may read a passage, and serves them no text.
        answer = "\n\n".join(f"[{one.citation}]" for one in lacking)
        verified = visit.ask("verify", other.user, answer=answer, receipt=other.packet.receipt)
        closed = {one.citation for one in verified.citations if not one.readable}
    untimely = {one.ref: "not_in_force_there" for one in lacking if _is_untimely(one, own.packet, other.packet)}
    return untimely | {one.ref: "closed_there" for one in lacking if one.citation in closed}


def _is_untimely(evidence: Evidence, own: Packet, other: Packet) -> bool:
    day, starts, ends = other.as_of[:10], evidence.valid_from or "", evidence.valid_to or "9999"
    if day == own.as_of[:10]:
        return False
    # An undated version shows no period, but the other side may have been given another version of its document.
    replaced = any(one.document == evidence.document and one.version != evidence.version for one in other.evidence)
    return replaced or not starts[:10] <= day <= ends[:10]
