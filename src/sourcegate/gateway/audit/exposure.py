"""Who was given which passages of a document, and whether they still may read them."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from sourcegate.api.audit import Exposed, Exposure, ExposureOf, Recipient
from sourcegate.api.principals import fold
from sourcegate.catalog import chunks, dates, documents, log, tags, tallies, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.lifecycle.timeline import current, key_of
from sourcegate.catalog.places import places_of
from sourcegate.catalog.rows import LogEntry, Version
from sourcegate.catalog.tallies import Tallied
from sourcegate.gateway.audit.persons import person_of
from sourcegate.gateway.ids import document_named
from sourcegate.identity.caller import Obstacles
from sourcegate.identity.people import People
from sourcegate.identity.readers import Readers
from sourcegate.provenance.derived import VIEWER


class _Key(NamedTuple):
    person: str
    viewed_as: str | None
    agent: str | None
    version: int


def exposure(db: Connection, tenant: str, request: ExposureOf, zone: tzinfo) -> Exposure:
    document = document_named(db, tenant, request.document).id
    own = {version.id: version for version in versions.of_documents(db, tenant, [document])}
    people = People(db, tenant, dates.now())
    tallied = tallies.recipients(db, tenant, own)
    names = {one.user for one in tallied} | {_reader(one) for one in tallied} | {request.user or ""}
    name_of = person_of(people, names)
    by_person: defaultdict[str, list[Tallied]] = defaultdict(list)
    for one in sorted(tallied, key=attrgetter("last"), reverse=True):
        if not request.user or name_of[_reader(one)] == name_of[request.user]:
            by_person[name_of[_reader(one)]].append(one)
    size = request.limit or len(by_person)
    shown = list(by_person)[(request.page - 1) * size :][:size]
    given: defaultdict[_Key, list[Tallied]] = defaultdict(list)
    for one in sorted((one for person in shown for one in by_person[person]), key=attrgetter("first")):
        viewed_as = name_of[one.user] if one.viewed else None
        given[_Key(name_of[_reader(one)], viewed_as, one.agent or None, one.version)].append(one)
    ends = {seq for rows in given.values() for one in rows for seq in (one.first, one.last)}
    entries = {entry.seq: entry for entry in log.entries_at(db, tenant, ends)}

    def period(rows: list[Tallied]) -> dict[str, Any]:
        first, last = entries[min(one.first for one in rows)], entries[max(one.last for one in rows)]
        times = sum(one.times for one in rows)
        return {"times": times, "first": dates.show(first.at, zone), "last": dates.show(last.at, zone)}

    served = {key.version for key in given}
    passages = tallies.passages_given(db, tenant, served, {one.user for rows in given.values() for one in rows})
    today, readers = _Today(people, own, served), []
    for key, rows in given.items():
        cited = {cite: ids for one in rows for some in passages[one[:4]] for cite, *ids in load(some)}
        admitted, sure = today.verdict(key.person, key.version, set(chain(*cited.values())))
        last, version = entries[max(one.last for one in rows)], own[key.version]
        as_logged = next((one for one in load(last.reply or "")["served"] if one["version_id"] == version.id), None)
        # A view-as is logged without the viewer's own groups.
        by_token = not sure and _came_with_token(last, key.viewed_as is not None)
        readers.append(
            Exposed(
                user=key.person,
                viewed_as=key.viewed_as,
                logged_as=list(dict.fromkeys(map(_reader, rows))),
                agent=key.agent,
                version=as_logged and (as_logged["version"] or as_logged["valid_from"]),
                citations=list(cited),
                last_receipt=last.receipt,
                may_still_read=None if by_token else admitted,
                **period(rows),
            )
        )
    return Exposure(
        document=document,
        former_ids=documents.former(db, tenant, [document]).get(document, []),
        total_people=len(by_person),
        total_times=sum(one.times for rows in by_person.values() for one in rows),
        people=[Recipient(user=person, **period(by_person[person])) for person in shown],
        readers=readers,
    )


def _reader(tallied: Tallied) -> str:
    return tallied.agent.removeprefix(VIEWER) if tallied.viewed else tallied.user


def _came_with_token(entry: LogEntry, viewed: bool) -> bool:
    """Those that `mcp --as` serves have no key either."""
    logged = load(entry.detail)
    has_claims = bool({"groups", "groups_claim", "aliases"} & {*logged.get("credential", ())})
    return "key" not in logged and (viewed or entry.door in ("http", "chat") or has_claims)


class _Today:
    """Where the passages that were served stand now."""

    def __init__(self, people: People, own: dict[int, Version], served: set[int]) -> None:
        db, now, obstacles = people.db, people.now, Obstacles(people)
        published = [version for version in own.values() if version.published]
        self._standing = {version: _in_place_of(own[version], published, now) for version in served}
        self._chunks = chunks.access_of(db, served | {one.id for one in self._standing.values() if one}, True)
        self._by_id = {chunk.id: chunk for version in served for chunk in self._chunks[version]}
        rules = tags.rules_of(db, {chunk.tag or 0 for found in self._chunks.values() for chunk in found})
        self._readers = cache(lambda tag, places: Readers(people, obstacles, rules[tag], places))
        self._tags = cache(self._tags_over)

    def verdict(self, user: str, version: int, served: Iterable[int]) -> tuple[bool, bool]:
        """Whether the directory admits the user to them all, and whether that holds whatever a token claims."""
        standing, principal = self._standing[version], f"user:{fold(user)}"
        if standing is None:
            return False, True
        judges = [self._readers(tag, places_of(standing)) for chunk in served for tag in self._tags(chunk, standing.id)]
        doubtful = [judge for judge in judges if judge.hangs_on_groups(principal)]
        if not all(judge.admits(principal) for judge in judges if judge not in doubtful):
            return False, True
        return all(judge.admits(principal) for judge in doubtful), not doubtful

    def _tags_over(self, served: int, standing: int) -> set[int | None]:
        """Those of the same words in the version that stands, or else of their section, or else their own."""
        chunk, there = self._by_id[served], self._chunks[standing]
        if chunk.version == standing:
            return {chunk.tag}
        section = [one for one in there if one.headings == chunk.headings]
        same = [one for one in (*section, *there) if one.text == chunk.text][:1]
        return {one.tag for one in same or section or [chunk]}


def _in_place_of(version: Version, published: list[Version], now: int) -> Version | None:
    """Itself, or what has corrected it."""
    if version.removed != "corrected":
        return version if version.published else None
    same_text = [one for one in published if one.body_sha256 == version.body_sha256]
    same_name = [one for one in published if key_of(one) == key_of(version)]
    same_file = [one for one in published if one.location == version.location and one.held]
    return current(found, now) if (found := same_text or same_name or same_file) else None
